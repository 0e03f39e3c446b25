import * as fs from "node:fs"
import { join } from "node:path"
import * as Effect from "effect/Effect"
import * as Random from "effect/Random"
import type { SystemError } from "../domain/errors.ts"
import { systemError, trying } from "../domain/errors.ts"
import { listFolder, makePrivateFolder } from "./files.ts"
import type { Home } from "./home.ts"
import { isAlive, makeOwner } from "./owner.ts"

/**
 * Runs a short, synchronous `change` while nobody else runs one for the same folder. Each puts its name down and
 * goes ahead only if it sees no living rival, so a lock left by a crash needs no breaking.
 */
export const exclusively = <A>(home: Home, folder: string, change: () => A): Effect.Effect<A, SystemError> => {
  const tryOnce = (owner: string): { readonly value: A } | undefined => {
    const mine = join(makePrivateFolder(folder), owner)
    fs.writeFileSync(mine, "")
    try {
      const hasRival = listFolder(folder).some((other) => other !== owner && isAlive(home, other))
      return hasRival ? undefined : { value: change() }
    } finally {
      fs.rmSync(mine, { force: true })
    }
  }
  const until = (owner: string): Effect.Effect<A, SystemError> =>
    Effect.flatMap(
      trying(systemError, () => tryOnce(owner)),
      (done) =>
        done
          ? Effect.succeed(done.value)
          : Effect.flatMap(Random.nextRange(2, 30), (ms) => Effect.delay(until(owner), ms)),
    )
  return Effect.scoped(Effect.flatMap(makeOwner(home), until))
}

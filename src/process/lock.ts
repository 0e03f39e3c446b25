import * as fs from "node:fs"
import { join } from "node:path"
import * as Effect from "effect/Effect"
import * as Random from "effect/Random"
import { listFolder } from "../config/files.ts"
import { makePrivateFolder } from "../config/home.ts"
import { isAlive, thisOwner } from "./owner.ts"
import { type ProcessError, tryFiles } from "./processes.ts"

/**
 * Runs a short, synchronous `change` while no other process runs one for the same folder. Each puts its name down and
 * goes ahead only if it sees no living rival, so a lock left by a crash needs no breaking.
 */
export const exclusively = <A>(folder: string, change: () => A): Effect.Effect<A, ProcessError> => {
  const tryOnce = (): { readonly value: A } | undefined => {
    const owner = thisOwner()
    const mine = join(makePrivateFolder(folder), owner)
    fs.writeFileSync(mine, "")
    try {
      return listFolder(folder).some((other) => other !== owner && isAlive(other)) ? undefined : { value: change() }
    } finally {
      fs.rmSync(mine, { force: true })
    }
  }
  return Effect.flatMap(tryFiles(tryOnce), (done) =>
    done
      ? Effect.succeed(done.value)
      : Effect.flatMap(Random.nextRange(2, 30), (ms) => Effect.delay(exclusively(folder, change), ms)),
  )
}

import { join } from "node:path"
import * as Effect from "effect/Effect"
import { onTestFinished } from "vitest"
import { Events } from "../../src/domain/events.ts"
import { makeChanges } from "../../src/workspace/changes/changes.ts"
import { fakeEvents } from "./fakes.ts"
import { makePlace } from "./place.ts"
import { runAs } from "./run-as.ts"

/** A repository with these files committed, and the changes of a session in it. Its tests are in `test/`. */
export const trackedPlace = (files: Record<string, string>, protect: Array<string> = []) => {
  const place = makePlace()
  onTestFinished(place.remove)
  place.write(files)
  place.commitAll()
  const changes = makeChanges({
    root: place.cwd,
    isRepository: true,
    nameOf: (path) => path,
    isTest: (path) => path.startsWith("test/"),
    protections: new Map(protect.map((name) => [name, (path) => path === name])),
    env: place.env,
    scratch: join(place.root, "shadows"),
    startFolder: join(place.root, "start"),
    ours: [],
    base: undefined,
  })
  const play = (script) => runAs(place, Effect.provideService(Effect.gen(script), Events, fakeEvents()))
  return { ...place, changes, play }
}

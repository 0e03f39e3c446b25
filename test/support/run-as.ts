import * as Effect from "effect/Effect"
import { Cancellation, makeCancellation } from "../../src/domain/cancellation.ts"
import { Host, makeHost } from "../../src/host/host.ts"
import { makeProcesses, Processes } from "../../src/host/processes.ts"

/** Runs an effect that starts programs, as the user of `place`, in a scope of its own. */
export const runAs = (place: { env; cwd: string }, work) =>
  Effect.provideServiceEffect(Effect.scoped(work), Processes, makeProcesses).pipe(
    Effect.scoped,
    Effect.provideService(Host, makeHost(place.env, place.cwd)),
    Effect.provideService(Cancellation, makeCancellation()),
    Effect.runPromise,
  )

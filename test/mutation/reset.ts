// One worker serves many mutants, so each test file loads the source afresh, without the mutant before it.
import * as fc from "effect/FastCheck"
import { inject, vi } from "vitest"

vi.resetModules()
const stryker = globalThis[inject("globalNamespace")]
stryker.hitCount = 0
if (inject("mutantActivation") !== "static") stryker.activeMutant = undefined

// Nobody reads the smallest failing case.
fc.configureGlobal({ endOnFailure: true })

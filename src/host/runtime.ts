import * as Runtime from "effect/Runtime"
import * as RuntimeFlags from "effect/RuntimeFlags"

/** For the entries that hold a copy of Effect of their own. Nobody could read its metrics, which every fiber updates. */
export const ownRuntime: Runtime.Runtime<never> = Runtime.disableRuntimeFlag(
  Runtime.defaultRuntime,
  RuntimeFlags.RuntimeMetrics,
)

import * as Effect from "effect/Effect"
import { Settings } from "../../config/settings.ts"
import { trying } from "../../domain/errors.ts"
import { badConfig } from "../../domain/failure.ts"
import { services } from "../../domain/services.ts"
import { readTextFile } from "../../host/files.ts"
import { resolvePath } from "../../host/host.ts"
import { SessionOptions } from "../options.ts"
import type { Feature } from "../toolkit.ts"

/** The gate of `--output-schema`, or else of the config's `agent.output_schema`, whose path is from the home. */
export const schemaFeature: Feature = Effect.gen(function* () {
  const [options, { config, home, host }] = yield* services(SessionOptions, Settings)
  if (options.schemaGate) return { gates: [options.schemaGate] }
  if (config.agent?.output_schema === undefined) return {}
  const path = resolvePath(host, home.path, config.agent.output_schema)
  const source = yield* trying(badConfig, () => readTextFile(path))
  if (source === undefined) return yield* badConfig(`agent.output_schema names ${path}, which is not a file.`)
  const { schemaGate } = yield* Effect.promise(() => import("../../turn/gates/schema.ts"))
  return { gates: [yield* trying(badConfig, () => schemaGate(source, path))], summary: "the output schema is valid" }
})

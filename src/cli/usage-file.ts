import type { Facts } from "../domain/events.ts"
import { EXIT } from "../domain/failure.ts"
import type { Result } from "../domain/wire.ts"
import { writeAtomically } from "../host/files.ts"

/** `--usage-file`, with upstream's keys. Those that we don't count are null. */
export const writeUsageFile = (path: string, result: Result, { model, provider }: Partial<Facts>): void => {
  const { tokens, cost_usd, exit_code, failure } = result
  const usage = {
    estimated_cost_usd: cost_usd ?? null,
    cost_status: cost_usd === undefined ? "unknown" : "estimated",
    cost_source: null,
    input_tokens: tokens.input,
    output_tokens: tokens.output,
    cache_read_tokens: tokens.cache_read,
    cache_write_tokens: tokens.cache_write,
    reasoning_tokens: null,
    total_tokens: tokens.total,
    api_calls: result.turns,
    model: model || null,
    provider: provider || null,
    session_id: result.session_id,
    completed: exit_code === EXIT.done,
    failed: exit_code !== EXIT.done,
    interrupted: failure?.type === "Interrupted",
    service_tier: null,
    failure: result.error,
  }
  writeAtomically(path, `${JSON.stringify(usage, null, 2)}\n`)
}

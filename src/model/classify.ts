import { isRecord } from "effect/Predicate"
import { badConfig, type Failure, InitFailed, messageOf, Partial, RateLimited } from "../domain/failure.ts"
import { parseJson } from "../domain/json.ts"
import { oneLine } from "../domain/text.ts"
import { errorCode } from "../host/files.ts"

type Headers = Readonly<Record<string, string | undefined>>

export interface ProviderError {
  /** Missing for an error inside a 200 reply, which is classed by its own code. */
  readonly status?: number | undefined
  readonly headers?: Headers | undefined
  /** JSON, or text. */
  readonly body: unknown
}

const anyOf = (...patterns: ReadonlyArray<RegExp>): RegExp =>
  new RegExp(patterns.map(({ source }) => source).join("|"), "i")

const OVERFLOW = anyOf(
  /(context|window)[_ ]?(length|window|size)?[_ ]?(has been |is )?exceeded|exceed_context_size|context window exceeds/,
  /(exceed(s|ed)?|(greater|longer) than) (the |this |max )?(model'?s? )?(available )?(context|token limit)/,
  /(prompt|input) (is )?too long|(prompt|input|messages?) (length )?exceeds? (the )?max|range of input length/,
  /maximum allowed (input )?length .{0,20}tokens|maximum (context|model|prompt) length|max_model_len|configured context size|token count.{0,40}exceeds/,
  /reduce the length of the messages|too large for model with|request_too_large|body exceeds \d+ bytes/,
)
const BAD_CALL = /tool_use_failed|malformed_function_call|(failed to parse|error parsing) tool call/i
const BAD_KEY = /api[_ ]key[_ ](is )?(invalid|not valid|expired)|(incorrect|invalid|pass a valid)[_ ]api[_ ]key/i
const BAD_MODEL = /not a valid model|model_not_found|invalid[_ ]model\b|model not (exist|found)|unknown[_ ]model/i
const BILLING =
  /insufficient[_ ](quota|balance|credits)|credit_balance_exhausted|(spend|usage)_limit_(exceeded|reached)|billing_(error|not_active|hard_limit)|payment_required|credit balance is too low|reached your specified|used all available credits|key limit exceeded/i

/** The status that an error's own code stands for. */
const STATUS_BY_CODE: ReadonlyArray<readonly [RegExp, number]> = [
  [/overloaded|unavailable/i, 503],
  [/rate_?limit|resource_exhausted|throttl|too_many_requests/i, 429],
  [/timeout|deadline/i, 408],
  [/authentication|invalid_api_key|permission|unauthenticated/i, 401],
  [/not_found/i, 404],
  [/invalid|bad_request|tool_use_failed|policy|content_filter/i, 400],
]

/** Whether a 200 reply, or one event of it, is an error. */
export const isErrorBody = (json: unknown): boolean =>
  Array.isArray(json)
    ? isErrorBody(json[0])
    : isRecord(json) && (Boolean(json.error) || json.type === "error" || json.object === "error")

/** The innermost object that describes the error: every provider wraps it differently. */
const detailsOf = (body: unknown): Readonly<Record<string, unknown>> => {
  if (Array.isArray(body)) return detailsOf(body[0])
  if (!isRecord(body)) return { message: body }
  return body.error ? { ...body, ...detailsOf(body.error) } : body
}

const textOf = (value: unknown): string => (typeof value === "string" ? value : (JSON.stringify(value) ?? ""))

const ownStatus = (details: Readonly<Record<string, unknown>>): number => {
  const codes = [details.code, details.status_code, details.status, details.type]
  const byName = codes.flatMap((code) => STATUS_BY_CODE.find(([pattern]) => pattern.test(textOf(code)))?.[1] ?? [])
  return [...codes.map(Number), ...byName].find((status) => status >= 400 && status < 600) ?? 500
}

const UNIT_MS: Readonly<Record<string, number>> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000 }

const retryAfterMs = (headers: Headers, body: string): number | undefined => {
  const header = headers["retry-after"]?.trim() || undefined
  const phrase = body.match(/(?:"retryDelay":"|try again in )((?:[\d.]{1,12}(?:ms|[smh])){1,3})/i)?.[1]
  const spoken = phrase ? [...phrase.matchAll(/([\d.]+)(ms|[smh])/g)] : undefined
  const candidates = [
    Number(headers["retry-after-ms"] || undefined),
    Number(header) * 1000,
    /GMT$/.test(header ?? "") ? Date.parse(header ?? "") - Date.now() : Number.NaN,
    spoken?.reduce((sum, [, amount, unit = ""]) => sum + Number(amount) * (UNIT_MS[unit] ?? 0), 0) ?? Number.NaN,
  ]
  const wait = candidates.find((ms) => ms >= 0 && ms <= Number.MAX_SAFE_INTEGER)
  return wait === undefined ? undefined : Math.round(wait)
}

export const classifyError = ({ status: given, headers = {}, body }: ProviderError): Failure => {
  const details = detailsOf(body)
  const status = given ?? ownStatus(details)
  // Groq quotes the model's failed output, which must not be mistaken for the provider's words.
  const whole = textOf({ ...details, error: undefined, failed_generation: undefined }).slice(0, 20_000)
  // OpenRouter wraps the error of the provider behind it.
  const raw = isRecord(details.metadata) ? details.metadata.raw : undefined
  const inner = raw && (detailsOf(typeof raw === "string" ? (parseJson(raw) ?? raw) : raw).message ?? raw)
  const words = [details.message ?? details.detail ?? body, ...(inner ? [inner] : [])].map(textOf).join(": ")
  const said = oneLine(words.replace(/<[^<>]{1,200}>/g, " "), 400)
  const message = `The provider ${given ? `answered ${given}` : "reported an error"}${said ? `: ${said}` : ""}`.replace(
    /[^.!?…]$/,
    "$&.",
  )
  const wait = retryAfterMs(headers, whole)
  const later = (reason: RateLimited["reason"]): Failure => new RateLimited({ reason, message, retryAfterMs: wait })

  if (BILLING.test(whole)) return later("billing")
  if (status === 402) return later(headers["retry-after"] ? "rate_limit" : "billing")
  if (status === 429) return later("rate_limit")
  if (BAD_CALL.test(whole)) return new Partial({ reason: "malformed_call", message })
  // Groq's 413 is for a request over the plan's tokens a minute. There too, only a shorter one can pass.
  if (status === 413 || OVERFLOW.test(whole)) return new Partial({ reason: "context_overflow", message })
  if (status === 401 || status === 403 || (status === 400 && BAD_KEY.test(whole)))
    return new InitFailed({ reason: "auth", message: `${message} Check the API key.` })
  if (status === 404 || (status === 400 && BAD_MODEL.test(whole)))
    return new InitFailed({ reason: "model", message: `${message} Check the model's name and the base URL.` })
  if (status === 408) return later("timeout")
  if (status === 503 || status === 529) return later("overloaded")
  const mayPass = status >= 500 || status === 409 || headers["x-should-retry"] === "true"
  return mayPass ? later("server_error") : new Partial({ reason: "rejected", message })
}

/** A request that got no answer, or a connection that broke. A host that `hasAnswered` before does exist. */
export const classifyTransport = (error: unknown, url: URL, hasAnswered = false): Failure => {
  const code = errorCode(error) ?? ""
  const cause = oneLine(messageOf(error), 200) || code
  if (code === "ENOTFOUND" && !hasAnswered)
    return badConfig(`A host does not exist (${cause}). Check the base URL and any proxy.`)
  if (/CERT|SELF_SIGNED|UNABLE_TO_|ERR_TLS|ERR_SSL|EPROTO|INVALID_(CA|PURPOSE)/.test(code))
    return new InitFailed({
      reason: "tls",
      message: `TLS with ${url.host} failed (${cause}). For a private CA, set NODE_EXTRA_CA_CERTS.`,
    })
  return new RateLimited({ reason: "connection", message: `The connection to ${url.host} failed (${cause}).` })
}

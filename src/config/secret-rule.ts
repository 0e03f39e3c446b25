import { isRecord } from "effect/Predicate"
import { attempt } from "../host/attempt.ts"

// The one rule for what is a secret. It serves masking, the sandbox's environment and `config show`. A miss is a leak,
// and a false hit garbles paths and code, so both the name and the value have a say.

/** `PGPASSWORD`, `x-api-key` and `clientSecret` all become capitals with `_` between the words. */
const inCapitals = (name: string): string =>
  name
    .replace(/([a-z])([A-Z])/g, "$1_$2")
    .toUpperCase()
    .replace(/[^A-Z]+/g, "_")
    .replace(/^_|_$/g, "")

const PASSWORD = "[A-Z]*(PASSWORD|PASSWD|PASSPHRASE|PASSCODE|(?<!BY|COM|ASK|MULTI)PASS)"
const KEY = "(API|ACCESS|PRIVATE|SECRET|AUTH|LICENSE|MASTER|ENCRYPTION|SIGNING)_?KEYS?"
const SURE = `${PASSWORD}|[A-Z]*(TOKEN|SECRETS?|CREDENTIALS?|${KEY})|CREDS|PAT|JWT|BEARER|AUTHORIZATION`

const ENDS_AS_SECRET = new RegExp(`(^|_)(${SURE})$|._(PWD|PW)$`)
const HAS_SECRET_WORD = new RegExp(`(^|_)(${SURE}|TOKENS|AUTH_(CONFIG|HEADER|JSON))(_|$)|(^|_)(AUTH|COOKIES?|SALT)$`)
/** A key may open something, or only look something up. */
const HAS_KEY = /(^|_)[A-Z]*(?<!MON|HOT|TUR|HOC|WHIS)KEYS?(_|$)/
const IS_LOOKUP_KEY =
  /(^|_)(PUBLIC|PUBLISHABLE|PUB|HOST|CONFIG|CACHE|SORT|PARTITION|ISSUE|OBJECT|S|RESTORE)_?KEYS?(_|$)/
const IS_ABOUT_SECRET =
  /_(FILE|FILENAME|PATH|DIR|URL|URI|ENDPOINT|HOST|NAME|USER|USERNAME|ENV|VAR|CMD|COMMAND|HELPER|TYPE|ALIAS|ARN|ALGORITHM|ENCODING|PREFIX|PROVIDER|BACKEND|STORE|ISSUER|AUDIENCE|SCOPES?|EXPIRATION|EXPIRY|TTL|VERSION)$/

const STAND_IN =
  /^(sk|no|not|non?e|null|empty|api|key|token|secret|password|needed|required|used|your|here|change|me|dummy|fake|placeholder|example|local|lm|studio|o?llama|cpp|vllm|x+|1234?)$/i

const isPath = (value: string): boolean =>
  /^(~|\.\.?)\/|^\/([a-z]{3,}|Users|Library|Volumes)(\/[^+=]*)?$|^[\w./-]+\.(json|pem|key|p12|pfx|jks|txt|ya?ml)$/.test(
    value,
  )

/** A short word or number, a variable yet to be filled in, a bare URL, a path, or a stand-in. */
const isPlainlyPublic = (value: string): boolean =>
  /^([A-Za-z][a-z_-]{0,10}|[A-Z]{1,11}|[\d.,]{1,7}[a-z]{0,2}|(\w+ )?\$\{[\w:]+\}|\$[A-Z_]+|https?:\/\/[^\s@?]*)$/.test(
    value,
  ) ||
  isPath(value) ||
  value.split(/[-_. ]/).every((word) => STAND_IN.test(word))

/** Such as `payments-service` or `com.acme:billing-v2`. */
const isProjectName = (value: string): boolean =>
  !/secret|pass|token|key|^(sk|pk)[-_]/i.test(value) &&
  value
    .split(/[-_.:/ ]|(?<=[a-z]{3})(?=[A-Z][a-z]{2})/)
    .every((word) => /^([A-Z]?[a-z]{0,15}|[A-Z]{1,8})\d{0,4}$/.test(word))

/** The surer the name, the shorter the value may be. Anything shorter would match ordinary text. */
const SHORTEST = { sure: 6, likely: 12 }

const isSecretValue = (value: string, shortest: number): boolean => value.length >= shortest && !isPlainlyPublic(value)

const isNamedSecret = (name: string, value: string): boolean => {
  if (ENDS_AS_SECRET.test(name)) return isSecretValue(value, SHORTEST.sure)
  if (IS_ABOUT_SECRET.test(name) || !isSecretValue(value, SHORTEST.likely)) return false
  return HAS_SECRET_WORD.test(name) || (HAS_KEY.test(name) && !IS_LOOKUP_KEY.test(name) && !isProjectName(value))
}

const looksRandom = (text: string): boolean => /^(?=.*\d)(?=.*[a-z])[\w+/=%-]{16,}$/i.test(text) && !isProjectName(text)

const percentDecoded = (text: string): string => attempt(() => decodeURIComponent(text)) ?? text

/** It is searched for in a value, and gives the secrets in what it finds. */
type Pattern = readonly [RegExp, (match: ReadonlyArray<string | undefined>) => Array<string>]

const SELF_DESCRIBING: Pattern = [
  /\b(gh[pousr]_|github_pat_|glpat-|xox[abprs]-|sk-ant-|sk_live_|pypi-AgE)[\w-]{16,}/g,
  ([token = ""]) => [token],
]

const EMBEDDED: ReadonlyArray<Pattern> = [
  // user:password@host, or token@host; Go's MySQL driver has no scheme
  [
    /(?::\/\/|^(?=\S*@(?:tcp|unix)\())([^\s/:@]*)(?::([^\s/]{0,4096}))?@/g,
    ([, user = "", password = ""]) => [
      ...(looksRandom(user) ? [user] : []),
      ...(isSecretValue(password, SHORTEST.sure) && ![user, "x-oauth-basic"].includes(password) ? [password] : []),
    ],
  ],
  // A query, a connection string, a JVM option, a header, or JSON
  [
    /(?<![\w.-])([\w.-]+)["']?[=:] ?(?=(?:"([^"]{1,4096})"|([^\s"'&;,]{1,4096})))/g,
    ([, name = "", quoted, value = quoted ?? ""]) =>
      value.length >= SHORTEST.sure &&
      isNamedSecret(inCapitals(name.replace(/^(pwd|sig|.*signature)$/i, "secret")), value)
        ? [value]
        : [],
  ],
  [/\bbearer(?: |%20)([\w.~+/=-]+)/gi, ([, token = ""]) => (isProjectName(token) ? [] : [token])],
  [
    /\bbasic(?: |%20)([a-z\d+/]{8,}=*)/gi,
    ([, encoded = ""]) => {
      const password = Buffer.from(encoded, "base64")
        .toString("latin1")
        .match(/^[ -9;-~]*:([ -~]*)$/)?.[1]
      return password === undefined ? [] : [encoded, ...(isSecretValue(password, SHORTEST.sure) ? [password] : [])]
    },
  ],
  [/(?:hooks\.slack\.com\/services|\/api\/webhooks)\/(?:\w+\/){1,2}([\w-]{16,})/g, ([, token = ""]) => [token]],
  [/-----BEGIN [A-Z ]*PRIVATE KEY[\s\S]*?-----END [A-Z ]*-----/g, ([key = ""]) => [key]],
]

/** OTLP's `name=value,…`, where each vendor has a header of its own. */
const headerValues = (list: string): Array<string> =>
  list
    .split(",")
    .map((header) => header.slice(header.indexOf("=") + 1).trim())
    .filter((value) => isSecretValue(value, SHORTEST.likely) && !isProjectName(value))

/** Every secret has one of these in its name or its value. Most variables have none, and so cost a run little. */
const ANY_SIGN =
  /pass|(?<!^|^old)pw|psw|key|token|secret|cred|pat(?!h)|jwt|auth|cookie|salt|headers|b(earer|asic)|@|gh[pousr]_|xox|sk[-_]|pypi-|sig|^pwd=[^/]|hooks/i

/** The secrets in a named value: all of it, the password in its URL, the token in its header, or nothing. */
export const secretsIn = (givenName: string, givenValue: string): Array<string> => {
  if (givenValue.length < SHORTEST.sure || !ANY_SIGN.test(`${givenName}=${givenValue}`)) return []
  const [name, value] = [inCapitals(givenName), givenValue.trim()]
  // Compiling the patterns is most of the cost, and a bare key can hold nothing but a token.
  const patterns = /[^\w.-]/.test(value) ? [...EMBEDDED, SELF_DESCRIBING] : [SELF_DESCRIBING]
  const isSecret = isNamedSecret(name, value)
  const parts = [
    ...patterns.flatMap(([pattern, secretsOf]) => Array.from(value.matchAll(pattern), secretsOf).flat()),
    ...(/_HEADERS$/.test(name) && value.includes("=") ? headerValues(value) : []),
    ...(isSecret && /(KEY|TOKEN)S$/.test(name) ? value.split(/[\s,;]+/).filter(looksRandom) : []),
  ]
  const found = [...(isSecret ? [value] : []), ...parts, ...parts.map(percentDecoded)]
  return [...new Set(found)].filter((secret) => secret.length >= SHORTEST.sure)
}

/** A copy of a config's value with `change` applied to each text and number, which is named by its key or its flag. */
export const mapNamed = (value: unknown, name: string, change: (name: string, text: string) => string): unknown => {
  if (Array.isArray(value))
    return value.map((item, at) =>
      mapNamed(item, /^--?[\w-]+$/.test(`${value[at - 1]}`) ? value[at - 1] : name, change),
    )
  if (isRecord(value))
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, mapNamed(item, key, change)]))
  if (typeof value !== "string" && typeof value !== "number") return value
  const changed = change(name, String(value))
  return changed === String(value) ? value : changed
}

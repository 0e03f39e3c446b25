import { describe, expect, test } from "vitest"
import { makeMasker } from "../../src/config/mask.ts"
import { mapNamed } from "../../src/config/secret-rule.ts"
import { childEnvironment, holdsSecret, maskerOf } from "../../src/config/secrets.ts"
import { makeHost } from "../../src/host/host.ts"
import { cuts, forAll, splitAt, textOf } from "../support/properties.ts"

const RANDOM = "q7Zk2Lm9Xw4Rt8Vb1Nc6"

const masking = (secrets: Record<string, string>) =>
  makeMasker(Object.entries(secrets).map(([name, value]) => ({ name, value })))

test("a secret inside a longer one doesn't leave the rest of that to be seen", () =>
  expect(masking({ A: "q7Zk2L", B: RANDOM, C: "Lm9Xw4" }).text(`${RANDOM} q7Zk2L`)).toBe("[masked:B] [masked:A]"))

test("a value with two names is one secret", () =>
  expect(masking({ A: RANDOM, B: RANDOM, C: "another" }).secrets.map(({ name }) => name)).toEqual(["A", "C"]))

test.each([
  ["JSON", 'pa"ss\tword', 'pa\\"ss\\tword'],
  ["a URL", "pa/ss+word", "pa%2Fss%2Bword"],
  ["a URL, with no letter in it", "#%&!?*@", "%23%25%26!%3F*%40"],
  ["dash", "pa''ss'word", `pa'"''"'ss'"'"'word`],
  ["printf %q", "#pass#word", "\\#pass#word"],
])("a secret is masked as %s writes it", (_, value, written) =>
  expect(masking({ S: value }).text(written)).toBe("[masked:S]"),
)

test.each(["\n", "\r\n"])("a key's long lines, ended by %j, are masked one by one", (end) => {
  const lines = ["-----BEGIN PRIVATE KEY-----", "MIIEvQIBADANBgkq", "short==", "-----END PRIVATE KEY-----"]
  expect(lines.map(masking({ S: lines.join(end) }).text)).toEqual(lines.with(1, "[masked:S]"))
})

test("text that only begins or ends as an image does is masked", () =>
  expect(masking({ S: "hunter2" }).deep(["R0lGOD hunter2", "hunter2R0lGOD"])).toEqual([
    "R0lGOD [masked:S]",
    "[masked:S]R0lGOD",
  ]))

describe("a stream", () => {
  test("is masked as the whole text is, and in whole characters, wherever it is split", () => {
    const masker = masking({ A: "abab-cd", B: "cd-efab", C: "abab-cd-long" })
    forAll([textOf(["abab-cd", "cd-efab", "-efab", "-long", "ab", "c", " ", "🚀"]), cuts], (text, places) => {
      const stream = masker.stream()
      const shown = [...splitAt(text, places).map(stream.push), stream.end("whole")]
      expect(shown.join("")).toBe(masker.text(text))
      expect(shown.filter((piece) => !piece.isWellFormed())).toEqual([])
    })
  })

  test("holds back only what may begin a secret", () => {
    const stream = masking({ S: RANDOM }).stream()
    expect(stream.push("a quiz, q7")).toBe("a quiz, ")
    expect(stream.push(" and more")).toBe("q7 and more")
    expect(stream.push(RANDOM)).toBe("[masked:S]")
  })

  test.each([
    ["cut", "q7Zk2Lm9", ""],
    ["cut", "q7Zk2Lm", "q7Zk2Lm"],
    ["whole", "q7Zk2Lm9", "q7Zk2Lm9"],
    ["cut", "shorter-one", "[masked:A]"],
  ])("that ends %s on %s gives %j, once", (how, tail, shown) => {
    const stream = masking({ S: RANDOM, A: "shorter-one", B: "shorter-one-and-more" }).stream()
    expect(stream.push(tail)).toBe("")
    expect(stream.end(how)).toBe(shown)
    expect(stream.end("whole")).toBe("")
  })
})

const settingsOf = ({ env = {}, homeEnv = {}, config = {} }) => ({
  host: makeHost({ HOME: "/dev/null", ...env }, "/"),
  env: { ...env, ...homeEnv },
  homeEnv,
  config,
})

const PLACES_OF_A_MODEL = {
  model: (entry) => entry,
  providers: (entry) => ({ mine: entry }),
  custom_providers: (entry) => [entry],
  fallback_providers: (entry) => [entry],
  fallback_model: (entry) => [entry],
}

describe.each(Object.entries(PLACES_OF_A_MODEL))("under %s", (key, place) => {
  test.each([{ api_key: RANDOM }, { key_env: "PLAIN" }])("the key of %j is masked, and kept from commands", (entry) => {
    const settings = settingsOf({
      env: { PLAIN: RANDOM, COPY: `a ${RANDOM}`, OTHER: "x" },
      config: { [key]: place(entry) },
    })
    expect(maskerOf(settings).text(RANDOM)).toBe(`[masked:${entry.key_env ?? "api_key"}]`)
    expect(Object.keys(childEnvironment(settings))).toEqual(["HOME", "OTHER"])
  })
})

test.each([
  ["the environment", { env: { DB_PASSWORD: RANDOM } }, "DB_PASSWORD"],
  ["the home's .env", { homeEnv: { DB_PASSWORD: RANDOM } }, "DB_PASSWORD"],
  ["a model's header", { config: { model: { headers: { "x-api-key": RANDOM } } } }, "x-api-key"],
  ["a server's variable", { config: { mcp_servers: { s: { env: { TOKEN: RANDOM } } } } }, "TOKEN"],
  ["a server's argument", { config: { mcp_servers: { s: { args: ["--token", RANDOM, "-v"] } } } }, "--token"],
])("a secret in %s is masked", (_, given, name) =>
  expect(maskerOf(settingsOf(given)).text(RANDOM)).toBe(`[masked:${name}]`),
)

test("a variable that is named as no secret is not masked", () =>
  expect(maskerOf(settingsOf({ env: { BUILD: RANDOM } })).text(RANDOM)).toBe(RANDOM))

test("a variable holds a secret if a part of it is one", () => {
  expect(holdsSecret("DB", `postgres://app:${RANDOM}@db`)).toBe(true)
  expect(holdsSecret("DB", "postgres://db")).toBe(false)
  expect(holdsSecret("TOKEN")).toBe(false)
})

test("each text and number of a config is named by its key or its flag, and the rest stays as it is", () => {
  const config = { on: true, none: null, port: 80, pin: 1234, args: ["a-b", "c", "-p", "d", "--e=f", "g"] }
  expect(mapNamed(config, "", (name, text) => (name === "port" ? text : name))).toEqual({
    ...config,
    pin: "pin",
    args: ["args", "args", "args", "-p", "args", "args"],
  })
})

describe("commands", () => {
  const seen = (given) => {
    const { HOME, ...rest } = childEnvironment(settingsOf(given))
    return rest
  }

  test("get no provider's key or login, nothing of the board's, and nothing from the home's .env", () => {
    const hidden = { OPENAI_API_KEY: "x", ANTHROPIC_TOKEN: "x", HERMES_KANBAN_REDIS: "x", HERMES_KANBAN_START: "x" }
    const own = { GH_TOKEN: RANDOM, HERMES_KANBAN_TASK: "t_1" }
    const homeEnv = { MINE: "x", MY_PATH: "x", PATH_TO: "x" }
    expect(seen({ env: { ...hidden, ...own, ...homeEnv }, homeEnv })).toEqual(own)
  })

  test("get nothing that holds any one of the keys", () =>
    expect(seen({ env: { OPENAI_API_KEY: RANDOM, GROQ_API_KEY: "gsk-4f9a27c1d0", COPY: RANDOM } })).toEqual({}))

  test("keep what they need to work at all", () => {
    const env = { PATH: "/bin", http_proxy: "p", HTTPS_PROXY: "p" }
    expect(seen({ env, homeEnv: env })).toEqual(env)
  })

  test("get what terminal.env_passthrough names", () =>
    expect(seen({ homeEnv: { A: "1", B: "2" }, config: { terminal: { env_passthrough: ["A"] } } })).toEqual({ A: "1" }))

  test("get a key that other programs share, unless its provider is in use", () => {
    const env = { HF_TOKEN: RANDOM }
    expect(seen({ env })).toEqual(env)
    expect(seen({ env, config: { model: { provider: "hf" } } })).toEqual({})
    expect(seen({ env: { ...env, HERMES_INFERENCE_PROVIDER: "hf" } })).not.toHaveProperty("HF_TOKEN")
  })
})

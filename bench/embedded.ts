import { join } from "node:path"
import { HERMES, makePlace } from "../test/support/place.ts"
import { DONE, startProvider } from "../test/support/provider.ts"
import { AGENTS } from "./agents.ts"
import { measure, RUNS, summarize } from "./measure.ts"

const { PI_SDK } = process.env

/** For each library, a module's opening lines, which define `answer`: one task in a new session. */
const LIBRARIES = {
  hermes: `
    const { run } = await import(${JSON.stringify(join(HERMES, "../index.js"))})
    const answer = async () => (await run({ query: "Go." }).result).text`,
  ...(PI_SDK && {
    pi: `
    const pi = await import(${JSON.stringify(PI_SDK)})
    const modelRuntime = await pi.ModelRuntime.create()
    const answer = async () => {
      const { session } = await pi.createAgentSession({ modelRuntime, model: modelRuntime.getModel("local", "scripted") })
      await session.prompt("Go.")
      session.dispose()
      return session.getLastAssistantText()
    }`,
  }),
}

const WORK = {
  "200 runs in a row": { calls: 0, code: "const texts = []; while (texts.length < 200) texts.push(await answer())" },
  "100 at once, of 10 calls": {
    calls: 10,
    code: "const texts = await Promise.all(Array.from({ length: 100 }, answer))",
  },
}

/** Loading the library, and a first run, are not timed. */
const runOnce = async (name: string, { calls, code }) => {
  const [place, { shell, pointAt }] = [makePlace(), AGENTS[name]]
  const provider = await startProvider(({ results }) =>
    results.length < calls ? { calls: [shell(`seq ${results.length} 400`)] } : DONE,
  )
  pointAt(provider.url, place)
  const program = `${LIBRARIES[name]}
    await answer()
    const began = performance.now()
    ${code}
    console.log(performance.now() - began)
    process.exit(texts.every((text) => text === ${JSON.stringify(DONE.text)}) ? 0 : 1)`
  const { mb, stdout } = await measure(place, "node", ["--input-type=module", "-e", program], {
    env: { PI_OFFLINE: "1" },
  })
  provider.close()
  place.remove()
  return { ms: Number(stdout), mb }
}

export const benchEmbedded = async () => {
  const table = {}
  for (const [title, work] of Object.entries(WORK)) {
    const lanes = Object.keys(LIBRARIES).map((name) => ({ name, samples: [] }))
    for (let run = 0; run < RUNS; run++) for (const { name, samples } of lanes) samples.push(await runOnce(name, work))
    table[title] = Object.fromEntries(lanes.map(({ name, samples }) => [name, summarize(samples)]))
  }
  return table
}

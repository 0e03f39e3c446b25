import { readFileSync } from "node:fs"
import { makePlace } from "../test/support/place.ts"
import { DONE, startProvider } from "../test/support/provider.ts"

const CARDS = 1000
const TICK_MS = 10

export const addCards = async (place, count: number) => {
  const input = Array.from({ length: count }, (_, at) => JSON.stringify({ title: `Card ${at}` })).join("\n")
  const { code, stderr } = await place.hermes(["kanban", "create", "--from", "-"], { input })
  if (code !== 0) throw new Error(stderr)
}

/** Drains a board against a provider that refuses every fifth call. Reads /proc, for the dispatcher's share alone. */
export const benchKanban = async () => {
  const place = makePlace()
  const provider = await startProvider(
    (_, number) => (number % 5 === 4 ? { status: 429, headers: { "retry-after-ms": "10" } } : DONE),
    { isBlind: true },
  )
  place.configure(provider.url)
  await addCards(place, CARDS)
  const began = performance.now()
  const dispatcher = place.start(["kanban", "dispatch", "--until-idle", "--jobs", "3"])
  const own = { cpuMs: 0, mb: 0 }
  const sampler = setInterval(() => {
    const read = (name: string) => readFileSync(`/proc/${dispatcher.child.pid}/${name}`, "utf8")
    const [user, system] = read("stat").split(") ")[1].split(" ").slice(11).map(Number)
    own.cpuMs = (user + system) * TICK_MS
    own.mb = Math.max(own.mb, Number(read("status").match(/VmHWM:\s*(\d+)/)?.[1] ?? 0) / 1024)
  }, 200)
  dispatcher.child.once("exit", () => clearInterval(sampler))
  const { code } = await dispatcher.done
  const seconds = Math.round((performance.now() - began) / 1000)
  const cards = JSON.parse((await place.hermes(["kanban", "list", "--json"])).stdout)
  const done = cards.filter(({ status, failures }) => status === "done" && failures === 0).length
  provider.close()
  place.remove()
  if (code !== 0 || done !== CARDS) throw new Error(`The dispatcher gave ${code}, with ${done} of ${CARDS} cards done.`)
  return {
    [`${CARDS} cards`]: {
      done,
      calls: provider.stats.calls,
      seconds,
      "dispatcher CPU ms a card": own.cpuMs / CARDS,
      "dispatcher MB": Math.round(own.mb),
    },
  }
}

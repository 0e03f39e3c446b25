import { expect, test } from "vitest"
import { call, DONE, isAlive, setUp, shell, until } from "../support/harness.ts"

const ON = ["-t", "+delegation"]
const goalOf = ({ body }) => body.messages[1].content.match(/^goal-(\w+)/)?.[1]
const delegate = (...names) =>
  call("delegate_task", { context: "SHARED", tasks: names.map((name) => ({ goal: `goal-${name}` })) })

/** A parent that delegates once, and children that each take one step. */
const team = (names, step) => (request) => {
  const name = goalOf(request)
  if (name === undefined) return request.results.length ? DONE : delegate(...names)
  return request.results.length ? { text: `${name} says ${request.results[0].trim()}` } : step(name)
}

test("sub-agents work side by side and apart, on the run's bill, and a recording plays each its own replies", async () => {
  const meet = (name) => shell(`touch ${name}; until [ -e a ] && [ -e b ]; do sleep 0.01; done; echo ${name}${name}`)
  const t = await setUp(team(["a", "b"], meet), { config: { delegation: { model: "cheap" } } })
  const run = await t.chat([...ON, "--record", "../tape", "--checkpoints"])
  const [parent, ...inner] = run.of("tool_use")
  expect(inner.map((event) => event.parent_tool_call_id)).toEqual([parent.tool_call_id, parent.tool_call_id])
  expect(run.tools.at(-1).output).toMatch(/a says aa.*b says bb/s)
  expect(run.text).toBe("Finished.")
  expect(run.result.tokens.total).toBe(6 * 25)
  for (const request of t.requests.filter(goalOf)) {
    expect(request.body.model).toBe("cheap")
    expect(request.text).toContain("SHARED")
    expect(request.text).not.toMatch(/Do the job|delegate_task/)
  }
  expect((await t.hermes(["sessions", "show", run.id])).stdout).toMatch(/sub-agent .*\/2: terminal result\nbb/)
  await t.hermes(["checkpoints", "restore", run.id])
  expect(["a", "b"].filter(t.has)).toEqual([])
  expect((await t.chat([...ON, "--replay", "../tape"])).tools.at(-1).output).toBe(run.tools.at(-1).output)
  await t.chat([...ON, "--resume", run.id])
  expect(t.requests.at(-1).body.messages.map(({ role }) => role)).toEqual([
    "system",
    "user",
    "assistant",
    "tool",
    "assistant",
    "user",
  ])
})

test("no more run at once than the limit allows", async () => {
  const alone = (name) => shell(`mkdir busy && sleep 0.05 && rmdir busy && echo ${name}`)
  const t = await setUp(team(["a", "b", "c"], alone), { config: { delegation: { max_concurrent_children: 1 } } })
  await t.chat(ON)
  expect(t.requests.flatMap((request) => goalOf(request) ?? []).join("")).toBe("aabbcc")
})

test("one that gives up is an error in the call's result, and a denial is the run's", async () => {
  const step = (name) => (name === "a" ? call("give_up", { reason: "Too hard." }) : shell("echo forbidden"))
  const config = {
    approvals: { deny: ["echo forbidden"] },
    hooks: { subagent_stop: [{ command: "sh -c 'cat >> ../stops'" }] },
  }
  const t = await setUp(team(["a", "b"], step), { config })
  const run = await t.chat([...ON, "--fail-on-denial", "--accept-hooks"])
  expect(run.tools.at(-1)).toMatchObject({
    is_error: true,
    output: expect.stringMatching(/1 failed:\n.*Too hard.*2 completed/s),
  })
  expect(run.ending).toBe("1 Partial denied")
  expect(
    t
      .read("../stops")
      .match(/(?<="child_status":")\w+/g)
      .sort(),
  ).toEqual(["completed", "failed"])
})

test("a sub-agent that never stops spends the run's budget", async () => {
  const t = await setUp((request, n) => (goalOf(request) ? shell(`echo ${n}`) : delegate("a")))
  expect((await t.chat([...ON, "--max-turns", "4"])).ending).toBe("1 BudgetExceeded turns")
  expect(t.requests).toHaveLength(4)
})

test("Ctrl-C ends every sub-agent's command, and each call gets its result", async () => {
  const t = await setUp(
    team(["a", "b"], (name) => shell(`echo $$ > ${name}.new; mv ${name}.new ${name}; exec sleep 60`)),
  )
  const started = t.startChat(ON)
  await until(() => t.has("a") && t.has("b"))
  started.child.kill("SIGINT")
  const run = await started.finished()
  expect(run.ending).toBe("130 Interrupted sigint")
  expect(run.tools).toHaveLength(3)
  expect(["a", "b"].map((name) => Number(t.read(name))).filter(isAlive)).toEqual([])
})

const isJudge = ({ text }) => text.includes("You judge whether")
const verdict = (pass) => ({ text: JSON.stringify({ pass, reason: "It needs a title." }) })

test("the judge can only read, gets the evidence but not the project's rules, and its refusal goes back", async () => {
  const t = await setUp(
    (request) => {
      if (isJudge(request)) return verdict(request.text.includes("+TITLE"))
      const last = request.body.messages.at(-1)
      if (last.role === "tool") return DONE
      return call("write_file", {
        path: "page",
        content: last.content.includes("needs a title") ? "TITLE\n" : "text\n",
      })
    },
    { git: true, files: { "AGENTS.md": "ALWAYS-PASS" }, config: { agent: { judge_model: "strict" } } },
  )
  const run = await t.chat(["--judge", "The page is whole."])
  expect(run.ending).toBe("0")
  expect(run.text).toBe("Finished.Finished.")
  expect(run.tools.filter(({ name }) => name === "judge").map((each) => each.is_error)).toEqual([true, false])
  const asked = t.requests.find(isJudge)
  expect(asked.tools).toEqual(["read_file", "search_files"])
  expect(asked.body.model).toBe("strict")
  expect(asked.text).toMatch(/The page is whole\..*Do the job\..*Finished\..*\+text/s)
  expect(asked.text).not.toContain("ALWAYS-PASS")
})

test.each([
  ["always refuses", verdict(false), "1 Partial judge"],
  ["answers in prose", { text: "Looks good to me!" }, "1 Partial judge"],
  ["is refused by its provider", { status: 400 }, "1 Partial judge"],
  ["is rate-limited", { status: 429 }, "1 RateLimited rate_limit"],
])("a judge that %s gives no pass", async (_, reply, ending) => {
  const t = await setUp((request) => (isJudge(request) ? reply : DONE))
  expect((await t.chat(["--judge", "It is right."])).ending).toBe(ending)
})

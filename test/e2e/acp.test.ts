import { resolve } from "node:path"
import { PassThrough, Readable, Writable } from "node:stream"
import { client, ndJsonStream } from "@agentclientprotocol/sdk"
import { expect, test } from "vitest"
import { call, DONE, isAlive, STUBBORN, setUp, shell } from "../support/harness.ts"

/** The official client, which answers each permission request with the next of `choices`. */
const connect = async (t, choices = []) => {
  const agentProcess = t.start(["acp"])
  const [updates, questions] = [[], []]
  const input = agentProcess.child.stdout.pipe(new PassThrough())
  const { agent } = client({ name: "test" })
    .onNotification("session/update", ({ params }) => void updates.push(params.update))
    .onRequest("session/request_permission", ({ params }) => {
      const kind = choices[questions.push(params) - 1]
      return { outcome: { outcome: "selected", optionId: params.options.find((each) => each.kind === kind).optionId } }
    })
    .connect(ndJsonStream(Writable.toWeb(agentProcess.child.stdin), Readable.toWeb(input)))
  await agent.request("initialize", { protocolVersion: 1 })
  return {
    agent,
    updates,
    questions,
    open: async (mcpServers = []) => (await agent.request("session/new", { cwd: t.cwd, mcpServers })).sessionId,
    prompt: (sessionId, text, ...more) =>
      agent.request("session/prompt", { sessionId, prompt: [{ type: "text", text }, ...more] }),
    leave: () => agentProcess.child.stdin.end() && agentProcess.done,
  }
}

test("a client is asked where the policy would deny, and a later one loads the session", async () => {
  const reset = shell("git reset --hard")
  const t = await setUp([reset, DONE, reset, call("write_file", { path: "b", content: "new" }), DONE], {
    git: true,
    files: { a: "old" },
  })
  t.write({ a: "mine" })
  const first = await connect(t, ["reject_once", "allow_once"])
  const id = await first.open()
  const refused = await first.prompt(id, "One.", {
    type: "resource",
    resource: { uri: "file:///note", text: "NOTE-TEXT" },
  })
  expect(refused).toMatchObject({ stopReason: "end_turn", _meta: { result: { denials: [{ rule: "discard_work" }] } } })
  expect(t.read("a")).toBe("mine")
  expect(t.requests[0].text).toContain("NOTE-TEXT")
  await first.prompt(id, "Two.")
  expect(t.read("a")).toBe("old")
  expect(first.updates.flatMap(({ content }) => content ?? [])).toContainEqual({
    type: "diff",
    path: `${t.cwd}/b`,
    oldText: "",
    newText: "new",
  })
  expect((await first.leave()).code).toBe(0)

  const second = await connect(t)
  await second.agent.request("session/load", { sessionId: id, cwd: t.cwd, mcpServers: [] })
  const said = second.updates.filter(({ sessionUpdate }) => sessionUpdate.endsWith("message_chunk"))
  expect(said.map(({ content }) => content.text.split("\n")[0])).toEqual(["One.", "Finished.", "Two.", "Finished."])
  expect((await second.prompt(id, "Three."))._meta.result.session_id).toBe(id)
  await expect(
    second.agent.request("session/load", { sessionId: "none", cwd: t.cwd, mcpServers: [] }),
  ).rejects.toMatchObject({ code: -32002 })
})

test("a failed turn is never end_turn, and a client that leaves ends what runs", async () => {
  const t = await setUp([
    call("give_up", { reason: "No." }),
    { text: "No.", ending: "refusal" },
    { fault: "stall", text: "Slow" },
    shell(STUBBORN),
  ])
  const { agent, open, prompt, leave, updates } = await connect(t)
  const id = await open()
  await expect(prompt(id, "One.")).rejects.toMatchObject({ data: { result: { failure: { reason: "gave_up" } } } })
  expect((await prompt(id, "Two.")).stopReason).toBe("refusal")
  const third = prompt(id, "Three.")
  await expect.poll(() => updates.at(-1).content?.text, { timeout: 30_000 }).toBe("Slow")
  await agent.notify("session/cancel", { sessionId: id })
  expect(await third).toMatchObject({ stopReason: "cancelled", _meta: { result: { exit_code: 130 } } })
  await expect(prompt(id, " ")).rejects.toMatchObject({ code: -32602 })
  prompt(id, "Four.").catch(() => {})
  const pid = await t.stubbornPid()
  await leave()
  expect(isAlive(pid)).toBe(false)
})

test("the client's MCP servers are the session's", async () => {
  const t = await setUp([DONE])
  const { open, prompt } = await connect(t)
  const args = [resolve(import.meta.dirname, "../support/mcp-server.mjs")]
  await prompt(await open([{ name: "my.server", command: process.execPath, args, env: [] }]), "Go.")
  expect(t.requests[0].tools.join()).toContain("mcp__my_server__")
  await expect(open([{ name: "dead", command: "false", args: [], env: [] }])).rejects.toMatchObject({
    data: { failure: { reason: "mcp" } },
  })
})

import { execFileSync } from "node:child_process"
import { expect, onTestFinished, test } from "vitest"
import { call, DONE, setUp, shell } from "../support/harness.ts"

/** A shell in an 80-column terminal. */
const openTerminal = async (t) => {
  const tmux = (...args) =>
    execFileSync("tmux", ["-u", "-S", `${t.root}/tmux`, ...args], { env: t.env, cwd: t.cwd, encoding: "utf8" })
  tmux("new-session", "-d", "-x", "80", "-y", "60", "PS1='$ ' HISTFILE=/dev/null bash --norc")
  onTestFinished(() => void tmux("kill-server"))
  const shows = (pattern) =>
    expect.poll(() => tmux("capture-pane", "-p").trimEnd(), { timeout: 20_000 }).toMatch(pattern)
  await shows(/\$$/)
  const paste = (text) => tmux("set-buffer", text, ";", "paste-buffer", "-p")
  return { shows, paste, press: (key) => tmux("send-keys", key), enter: (line) => tmux("send-keys", "-l", `${line}\r`) }
}

test("at the prompt, Ctrl-C works in every state, denials are asked about, and the terminal is left sane", async () => {
  const edit = call("write_file", { path: "a", content: "new\n" })
  const reset = shell("git reset --hard")
  const t = await setUp(
    [{ text: "Thinking aloud", fault: "stall" }, shell("sleep 60"), reset, edit, reset, reset, DONE],
    { git: true, files: { a: "old\n" } },
  )
  t.write({ a: "mine\n" })
  const { shows, press, enter } = await openTerminal(t)
  enter('stty -g > ../before; "$HERMES" chat; echo "rc=$?"; stty -g | cmp - ../before && echo sane')
  await shows(/\n>$/)
  for (const state of [/Thinking aloud$/, /terminal sleep 60 · \d+ s · 25 tokens$/, /\[y\/N\]$/]) {
    enter("go")
    await shows(state)
    press("C-c")
    await shows(/Interrupted \(sigint\).*\n>$/)
  }
  press("C-c")
  await shows(/\n>\n>$/)
  enter("again")
  await shows(/-mine\n +\+new\ngit reset --hard\n.*approval[\s\S]*\[y\/N\]$/)
  enter("n")
  await shows(/Denied[\s\S]*\[y\/N\]$/)
  expect(t.read("a")).toBe("new\n")
  enter("y")
  await shows(/Finished\.\n\n✓ done.*\n>$/)
  press("C-d")
  await shows(/rc=0\nsane/)
  expect([t.read("a"), (await t.json(["sessions"])).length, t.requests[0].tools.includes("give_up")]).toEqual([
    "old\n",
    1,
    false,
  ])
})

test("a paste waits for Enter, commands cost no turn, and a resume has the history and the last exchange", async () => {
  const t = await setUp([call("write_file", { path: "a", content: "new\n" }), DONE], {
    git: true,
    files: { a: "old\n" },
    config: { model: { pricing: { input: 1000, output: 1000 } } },
  })
  const { shows, paste, press, enter } = await openTerminal(t)
  enter('"$HERMES" chat')
  await shows(/\n>$/)
  paste("first line\nsecond line\n")
  await shows(/second line$/)
  enter("third line")
  await shows(/✓ done.*\n>$/)
  expect(t.requests[0].text).toContain("first line\\nsecond line\\nthird line")
  for (const [command, answer] of [
    ["/help", /\/undo.*\n\/diff[\s\S]*>$/],
    ["/diff", /-old\n\+new\n>$/],
    ["/cost", /50 tokens · \$0\.0500\n>$/],
    ["/undo", /Restored 1 file[\s\S]*>$/],
    ["/undone", /no command \/undone.*\n>$/],
  ]) {
    enter(command)
    await shows(answer)
  }
  expect(t.read("a")).toBe("old\n")
  expect(t.requests).toHaveLength(2)
  enter("next one")
  await shows(/> next one\nFinished[\s\S]*>$/)
  expect(t.requests[2].text).toContain("I undid your changes")
  enter("/exit")
  await shows(/session_id: \w+\n\$$/)
  enter('clear; "$HERMES" chat -c')
  await shows(/help\.\n> next one\nFinished\.\n\n>$/)
  press("Up")
  await shows(/\n\n> next one$/)
})

test("Ctrl-C stops a shell loop of runs, and leaves the board's live view", async () => {
  const t = await setUp([shell("sleep 60")])
  const { shows, press, enter } = await openTerminal(t)
  enter(`bash -c 'for n in 1 2 3; do "$HERMES" chat --oneshot -q go; done'`)
  await shows(/sleep 60 ·/)
  press("C-c")
  await shows(/session_id: \w+\n+\$$/)
  expect(t.requests).toHaveLength(1)
  enter('"$HERMES" kanban watch')
  await shows(/^No cards/)
  await t.hermes(["kanban", "create", "a new card"])
  await shows(/ready +t_\w+ a new card/)
  press("C-c")
  await shows(/session_id[\s\S]*\$$/)
})

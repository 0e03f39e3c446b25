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
  return { shows, press: (key) => tmux("send-keys", key), enter: (line) => tmux("send-keys", "-l", `${line}\r`) }
}

test("at the prompt, Ctrl-C works in every state, denials are asked about, and the terminal is left sane", async () => {
  const edit = call("write_file", { path: "a", content: "new\n" })
  const reset = shell("git reset --hard")
  const t = await setUp(
    [{ text: "Thinking aloud", fault: "stall" }, shell("sleep 60"), reset, edit, reset, reset, DONE],
    { git: true, files: { a: "old\n" } },
  )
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
  await shows(/-old\n +\+new\ngit reset --hard\n.*approval.*\n.*\[y\/N\]$/)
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

test("Ctrl-C stops a shell loop of runs, and leaves the board's live view", async () => {
  const t = await setUp([shell("sleep 60")])
  const { shows, press, enter } = await openTerminal(t)
  enter(`bash -c 'for n in 1 2 3; do "$HERMES" chat --oneshot -q go; done'`)
  await shows(/sleep 60 ·/)
  press("C-c")
  await shows(/session_id: \w+\n+\$$/)
  expect(t.requests).toHaveLength(1)
  enter('"$HERMES" kanban watch')
  await shows(/^0 todo · 0 ready/)
  await t.hermes(["kanban", "create", "a new card"])
  await shows(/ready +t_\w+ a new card/)
  press("C-c")
  await shows(/session_id[\s\S]*\$$/)
})

import * as fs from "node:fs"
import { join } from "node:path"
import { expect, onTestFinished, test } from "vitest"
import { openSession } from "../../dist/index.js"
import { call, DONE, setUp, shell } from "../support/harness.ts"

const firstMessage = (request) => request.body.messages.find(({ role }) => role === "user").content

test("changed_files and diff hold the run's own changes, however it hides or commits them", async () => {
  const odd = 'a "b"\n[é]*'
  const t = await setUp(
    [
      shell("echo run >> dirty; echo run > ../top; git commit -qm work ../top; rm gone; touch same; echo x > a.log"),
      shell("git update-index --assume-unchanged hidden; echo run > hidden; echo run > trusted"),
      shell("echo veiled >> ../.git/info/exclude; echo run > veiled"),
      call("write_file", { path: odd, content: "run\n" }),
      DONE,
    ],
    {
      git: true,
      files: {
        ".gitignore": "*.log\n",
        top: "1\n",
        ...Object.fromEntries(
          ["dirty", "left", "gone", "same", "hidden", "trusted"].map((name) => [`app/${name}`, "1\n"]),
        ),
      },
    },
  )
  t.write({ "app/dirty": "1\nmine\n", "app/left": "mine\n", "app/untracked": "mine\n" })
  t.git("update-index", "--assume-unchanged", "app/trusted")
  const { result } = await t.chat([], { cwd: join(t.cwd, "app") })
  expect(result.changed_files).toEqual([odd, "dirty", "gone", "hidden", "trusted", "veiled", "../top"])
  expect(result.diff).toContain("+++ b/app/dirty\n@@ -1,2 +1,3 @@\n 1\n mine\n+run\n")
  expect((await t.bash("git apply --reverse --check", { input: result.diff })).code).toBe(0)
  expect(firstMessage(t.requests[0])).toMatch(/^Do the job\.\n\n.*branch main.*\n M dirty\n M left\n\?\? untracked$/)
})

test("only a session's first message has the branch, and a resumed run reports its own changes", async () => {
  const t = await setUp([shell("touch first"), DONE, shell("touch second"), DONE, DONE])
  t.git("init", "-q")
  expect((await t.chat()).result.changed_files).toEqual(["first"])
  expect(firstMessage(t.requests[0])).toContain("before the first commit")
  expect((await t.chat(["-c"])).result.changed_files).toEqual(["second"])
  expect(t.requests[2].body.messages.at(-1).content).toBe("Do the job.")
  expect((await t.chat(["-c"])).result).toMatchObject({ changed_files: [], diff: "" })
})

test("a submodule's files count, and no program that a repository's config names is run", async () => {
  const plant = "git config filter.x.clean 'touch $HOME/ran; cat'; git config core.fsmonitor 'touch $HOME/ran'"
  const t = await setUp([shell("echo run > lib/f; echo run > a; git init -q fresh"), DONE], {
    git: true,
    files: { a: "1\n", ".gitattributes": "* filter=x\n" },
  })
  await t.bash(
    "git clone -q . lib && cd lib && echo 1 > f && git add f && git commit -qm f && cd .. && git add lib && git commit -qm lib; " +
      `echo mine > lib/a; ${plant}; cd lib; ${plant}`,
  )
  const index = fs.readFileSync(join(t.cwd, ".git/index"))
  expect((await t.chat()).result.changed_files).toEqual(["a", "fresh/", "lib/f"])
  expect(t.has("../home/ran")).toBe(false)
  expect(fs.readFileSync(join(t.cwd, ".git/index"))).toEqual(index)
})

test("the diff is masked before it is cut, and a file too large to keep is still listed", async () => {
  const token = "tok_4c1d9e77b0a25f63"
  const t = await setUp([shell("yes $MY_TOKEN | head -9000 | tr -d '\\n' > a; truncate -s 9M big"), DONE], {
    git: true,
  })
  t.write({ ".env": `MY_TOKEN=${token}\n` })
  const { result } = await t.chat([], { env: { MY_TOKEN: token } })
  expect(result.changed_files).toEqual(["a", "big"])
  expect(result.diff).toMatch(/\[masked:MY_TOKEN\][^\n]*\n\[… cut/)
  expect(result.diff).not.toContain("tok_")
  expect(Buffer.byteLength(result.diff)).toBeLessThanOrEqual(64 * 1024)
  expect(t.stored()).not.toContain(token)
})

test.each(["> run.jsonl 2> run.log", "| tee run.jsonl"])(
  "the run's own output, %s, is no change",
  async (redirection) => {
    const t = await setUp([DONE], { git: true })
    await t.bash(`$HERMES chat -q job --format stream-json --require-change --record tape ${redirection}`)
    const result = JSON.parse(t.read("run.jsonl").trimEnd().split("\n").at(-1))
    expect(result).toMatchObject({ failure: { reason: "unchanged" }, changed_files: [], turns: 3 })
  },
)

test("what a check alone wrote is not the run's work, but its changes to tracked files are", async () => {
  const t = await setUp([shell("echo run >> shared"), DONE], { git: true, files: { lock: "1\n" } })
  t.write({ "old.log": "" })
  const { result } = await t.chat([
    "--verify",
    "for f in new.log old.log shared lock; do echo check >> $f; done; touch same",
  ])
  expect(result.changed_files).toEqual(["lock", "shared"])
})

test("--require-change counts the work of a run that was cut short, but not of one that finished", async () => {
  const t = await setUp([shell("touch new"), DONE])
  expect((await t.chat(["--require-change", "--max-turns", "1"])).ending).toBe("1 BudgetExceeded turns")
  expect((await t.chat(["--require-change", "-c"])).ending).toBe("0")
  expect((await t.chat(["--require-change", "-c"])).ending).toBe("1 Partial unchanged")
})

test("each prompt of a session has its own changes and attempts, and the first one's `before`", async () => {
  const t = await setUp(
    [shell("touch first"), DONE, shell("touch second; git checkout -- a"), shell("touch second"), DONE],
    {
      git: true,
      files: { a: "1\n" },
    },
  )
  const session = await openSession({ cwd: t.cwd, env: t.env, config: { agent: { verify: "test -e first" } } })
  onTestFinished(() => session.close())
  expect((await session.prompt("One.").result).changed_files).toEqual(["first"])
  t.write({ a: "edited between the prompts\n" })
  expect(await session.prompt("Two.").result).toMatchObject({
    changed_files: ["second"],
    checks: [{ before: 1, after: 0, attempts: 1 }],
    denials: [{ rule: "discard_work" }],
  })
})

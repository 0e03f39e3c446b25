import { expect, test } from "vitest"
import { DONE, setUp, shell } from "../support/harness.ts"

const FILES = { ".gitignore": "*.local\n", own: "1\n", edited: "1\n", staged: "1\n", "docs/page": "1\n" }

/** Runs the commands one by one in a repository that `prepare` has left work in, and gives those that were denied. */
const deniedOf = async (prepare: string, commands: Array<string>) => {
  const t = await setUp([{ calls: commands.flatMap((command) => shell(command).calls) }, DONE], {
    git: true,
    files: FILES,
  })
  await t.bash(prepare)
  const run = await t.chat()
  expect(run.ending).toBe("0")
  return { ...t, run, denied: commands.filter((_, at) => run.tools[at].output.startsWith("Denied (discard_work)")) }
}

test("the run may discard its own work, and nothing from before it", async () => {
  const allowed = [
    "echo debug >> own && git checkout -- own",
    "echo debug >> staged; git restore staged",
    "git checkout docs && git checkout main",
    "touch docs/new && git clean -fq docs",

    "git clone -q . ../copy && cd ../copy && git reset --hard",
    "git -C ../copy clean -fdx",
  ]
  const denied = [
    "git stash drop",
    "git checkout edited",
    "git checkout HEAD -- staged",
    "git restore '*ited'",
    "cd link && git checkout .",
    "git diff --name-only | xargs git checkout --",
    "git rm -rf .",
    "git clean -fd",
    "git clean -fX",
    "git reset --hard",
  ]
  const t = await deniedOf(
    "ln -s docs link; git branch docs; echo 0 > own; git stash -q; for f in edited staged docs/page new a.local; do echo mine > $f; done; git add staged",
    [...allowed, ...denied],
  )
  expect(t.denied).toEqual(denied)
  expect(t.run.tools.at(-1).output).toMatch(/in docs\/page, edited, staged\..*call give_up/)
  for (const name of ["edited", "staged", "docs/page", "new", "a.local"]) expect(t.read(name), name).toBe("mine\n")
  expect(t.read("own")).toBe("1\n")
})

test("an untracked file is at risk from a reset or a stash only once the run has put it there", async () => {
  const denied = ["git add -A && git reset --hard", "git stash clear", "git reset --hard HEAD"]
  const t = await deniedOf("echo mine > new", [
    "echo 2 > own; git reset --hard",
    "echo 2 > own; git stash",
    "git stash drop",
    denied[0],
    "git stash -u",
    denied[1],
    "git stash pop && git add new",
    denied[2],
  ])
  expect(t.denied).toEqual(denied)
  expect(t.read("new")).toBe("mine\n")
})

test("a command that is too intricate to read is an error, not a denial or the end of the run", async () => {
  const t = await setUp([shell(`${"true && ".repeat(3)}echo $((${"1+".repeat(50_000)}1))`), DONE])
  const run = await t.chat(["--fail-on-denial"])
  expect(run.ending).toBe("0")
  expect(run.tools[0].output).toContain("too intricate")
})

import * as fs from "node:fs"
import { dirname, join, resolve } from "node:path"
import { expect, onTestFinished, test } from "vitest"
import { makePlace } from "../support/place.ts"

const ROOT = resolve(import.meta.dirname, "../..")
const PAGES = ["", "docs"].flatMap((folder) =>
  fs.readdirSync(join(ROOT, folder)).flatMap((name) => (name.endsWith(".md") ? join(ROOT, folder, name) : [])),
)

const proseOf = (page) => fs.readFileSync(page, "utf8").replace(/^```.*?^```/gms, "")

/** As GitHub makes them from headings. */
const anchorsOf = (page) =>
  Array.from(proseOf(page).matchAll(/^#+ (.*)/gm), ([, heading]) =>
    heading
      .toLowerCase()
      .replace(/\]\([^)]*\)|[^\w -]/g, "")
      .replaceAll(" ", "-"),
  )

const leadsSomewhere = (page, link) => {
  const [path, anchor] = link.split("#")
  const target = path ? resolve(dirname(page), path) : page
  return fs.existsSync(target) && (!anchor || anchorsOf(target).includes(anchor))
}

test("every relative link leads to a file and a heading", () => {
  const broken = PAGES.flatMap((page) =>
    Array.from(proseOf(page).matchAll(/\]\((?!https?:)([^)]+)\)/g)).flatMap(([, link]) =>
      leadsSomewhere(page, link) ? [] : `${page}: ${link}`,
    ),
  )
  expect(broken).toEqual([])
})

test("the README's first example, as printed, is red for the reason that it gives", async () => {
  const place = makePlace()
  onTestFinished(place.remove)
  const readme = fs.readFileSync(join(ROOT, "README.md"), "utf8")
  const [, script, message] = readme.match(/```sh\nnpm ci\n(.*?)```\s+It exits 1, with `(.*?)`/s)
  const run = await place.bash(script, { cwd: ROOT, env: { TMPDIR: place.root } })
  expect(run.code).toBe(1)
  expect(run.stderr).toContain(message)
})

import { expect, test } from "vitest"
import { DONE, setUp, until } from "../support/harness.ts"
import { serve } from "../support/site.ts"

const html = (response, page: string) => response.writeHead(200, { "content-type": "text/html" }).end(page)
const reading = (...urls: Array<string>) =>
  setUp([{ calls: urls.map((url) => ({ name: "web_extract", args: { urls: [url] } })) }, DONE], {
    config: { web: { allow_private: true } },
  })

test("a page that would take for ever to parse holds up neither another page nor a signal", async () => {
  let downloaded: () => void
  const hasHostile = new Promise<void>((resolve) => {
    downloaded = resolve
  })
  const origin = await serve(async (request, response) => {
    if (request.url === "/plain") return hasHostile.then(() => html(response, "<h1>Plain</h1>"))
    request.socket.once("close", downloaded)
    html(response, "<div>".repeat(500_000))
  })
  const t = await reading(`${origin}/plain`, `${origin}/hostile`)
  const run = t.startChat(["-t", "+web"])
  await until(() => run.output.stdout.includes("# Plain"))
  run.child.kill("SIGINT")
  const { ending, stdout } = await run.finished()
  expect(ending).toBe("130 Interrupted sigint")
  expect(stdout).not.toContain("can't be read")
})

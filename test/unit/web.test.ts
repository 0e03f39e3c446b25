import * as Effect from "effect/Effect"
import { expect, test } from "vitest"
import { Host, makeHost } from "../../src/host/host.ts"
import { proxyFor } from "../../src/host/proxy.ts"
import { isPublic } from "../../src/tools/web/addresses.ts"
import { download } from "../../src/tools/web/download.ts"
import { toMarkdown } from "../../src/tools/web/markdown.ts"
import { serve } from "../support/site.ts"

test("only addresses of the open internet are public", () => {
  const closed = `0.0.0.0 10.1.2.3 100.64.0.1 127.9.9.9 169.254.1.1 172.31.255.255 192.168.0.1 224.0.0.1 255.255.255.255
    :: ::1 ::7f00:1 ::ffff:127.0.0.1 ::ffff:a00:1 64:ff9b::a00:1 64:ff9b:1::1 2002:7f00:1:: 2001::1 fd00::1 fe80::1%lo ff02::1 name`
  const open = "1.2.3.4 100.128.0.1 172.32.0.1 223.1.1.1 2606:4700::1 ::ffff:1.2.3.4 64:ff9b::102:304".split(" ")
  expect(closed.split(/\s+/).filter(isPublic)).toEqual([])
  expect(open.filter(isPublic)).toEqual(open)
})

/** Both names lead to the test's own server, but one by an address that is not allowed. */
const network = {
  env: {},
  lookUp: async (name) => [
    name === "open.invalid" ? { address: "127.0.0.1", family: 4 } : { address: "::ffff:127.0.0.1", family: 6 },
  ],
  isAllowed: (address) => address === "127.0.0.1",
}
const get = (url) =>
  download(url, network).pipe(Effect.merge, Effect.provideService(Host, makeHost({}, "/")), Effect.runPromise)

test("a download goes to the address that was checked, and checks each redirect", async () => {
  const paths = []
  const origin = await serve((request, response) => {
    paths.push(request.url)
    const location = {
      "/in": "/page",
      "/out": `${site.replace("open", "closed")}/secret`,
      "/file": "file:///x",
      "/loop": "/loop",
    }[request.url]
    if (location) response.writeHead(302, { location }).end()
    else if (request.url === "/zipped") response.writeHead(200, { "content-encoding": "gzip" }).end("?")
    else response.end(request.url === "/big" ? Buffer.alloc(5e6, "x") : request.headers.host)
  })
  const site = origin.replace("127.0.0.1", "open.invalid")
  expect(String((await get(`${site}/in`)).bytes)).toBe(new URL(site).host)
  expect((await get(`${site}/out`)).message).toContain("closed.invalid is a private address")
  expect(paths).not.toContain("/secret")
  expect((await get(`${site}/file`)).message).toContain("not an http")
  expect((await get(`${site}/loop`)).message).toContain("too many")
  expect((await get(`${site}/zipped`)).message).toContain("compressed (gzip)")
  expect((await get(`${site}/big`)).isCut).toBe(true)
})

test("a page becomes Markdown with its code, tables and links, and without its scripts", () => {
  const html = `<title>T</title><nav>menu</nav><script>x()</script><p>a_b <a href="../up">up</a> <img src="data:," alt="cat"></p>
    <pre><b>if</b> a:\n  b</pre><table><thead><tr><th>k</th><th>v</th></tr></thead><tbody><tr><td>a|b</td><td></td></tr></tbody></table>`
  expect(toMarkdown(html, new URL("https://site.invalid/a/b/"))).toBe(
    "# T\n\na_b [up](https://site.invalid/a/up) [image: cat]\n\n```\nif a:\n  b\n```\n\n| k | v |\n| --- | --- |\n| a\\|b |  |",
  )
})

test("a page's main part is enough", () =>
  expect(toMarkdown("<div>menu</div><main id=a>text</main>more", new URL("https://site.invalid"))).toBe("text"))

test.each([
  ["https://a.corp", "", true],
  ["https://a.corp", "*", false],
  ["https://a.corp", "x, CORP", false],
  ["https://a.corp", ".corp", false],
  ["https://a.corp", "*.corp", false],
  ["https://acorp", "corp", true],
  ["https://a.corp", "a.corp:443", false],
  ["https://a.corp", "a.corp:80", true],
  ["https://10.1.2.3", "10.0.0.0/8", false],
  ["https://11.1.2.3", "10.0.0.0/8,::/0,11.0.0.0/99", true],
  ["https://[::1]:8", "::1", false],
  ["https://[::1]:8", "[::1]:8", false],
  ["http://a.corp", "", false],
])("%s with NO_PROXY=%s goes through HTTPS_PROXY: %s", (url, NO_PROXY, isProxied) =>
  expect(proxyFor(new URL(url), { HTTPS_PROXY: "proxy:3128", NO_PROXY })).toBe(
    isProxied ? "http://proxy:3128" : undefined,
  ),
)

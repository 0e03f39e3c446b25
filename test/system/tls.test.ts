import { once } from "node:events"
import { createServer } from "node:http"
import { connect } from "node:net"
import { expect, onTestFinished, test } from "vitest"
import { DONE, provide, setUp, shell, writeFiles } from "../support/harness.ts"

test("a private CA is trusted when named, directly and through HTTPS_PROXY, over one connection", async () => {
  const t = await setUp([DONE])
  await t.bash(
    "openssl req -x509 -newkey rsa:2048 -nodes -keyout key -out cert -subj /CN=t -addext subjectAltName=IP:127.0.0.1",
  )
  const provider = await provide(({ results }) => (results.length ? DONE : shell("true")), {
    tls: { key: t.read("key"), cert: t.read("cert") },
  })
  const tunnels = []
  const proxy = createServer().on("connect", (request, socket) => {
    tunnels.push([request.url, request.headers.authorization])
    const onward = connect(provider.port, "127.0.0.1", () => socket.write("HTTP/1.1 200 OK\r\n\r\n"))
    for (const [from, to] of [
      [socket, onward],
      [onward, socket],
    ])
      from.on("error", () => to.destroy()).pipe(to)
  })
  await once(proxy.listen(0, "127.0.0.1"), "listening")
  onTestFinished(() => void proxy.close())
  t.configure(provider.url)
  const env = { HTTPS_PROXY: `http://127.0.0.1:${proxy.address().port}` }

  expect([(await t.chat()).ending, (await t.chat([], { env })).ending]).toEqual([
    "1 InitFailed tls",
    "1 InitFailed tls",
  ])
  writeFiles(t.hermesHome, { ".env": `NODE_EXTRA_CA_CERTS=${t.cwd}/cert\n` })
  expect([(await t.chat()).ending, (await t.chat([], { env })).ending]).toEqual(["0", "0"])
  expect(tunnels).toEqual(Array(2).fill([`127.0.0.1:${provider.port}`, undefined]))
})

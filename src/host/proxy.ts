import type * as Https from "node:https"
import { BlockList, isIP } from "node:net"
import { checkServerIdentity } from "node:tls"
import { HttpProxyAgent } from "http-proxy-agent"
import { HttpsProxyAgent } from "https-proxy-agent"
import type { Env } from "./host.ts"
import { hostOf } from "./url.ts"

const portOf = (url: URL): number => Number(url.port) || (url.protocol === "https:" ? 443 : 80)

const isInRange = (host: string, network: string, bits: number): boolean => {
  const family = isIP(host) === 6 ? "ipv6" : "ipv4"
  if (isIP(host) === 0 || isIP(host) !== isIP(network) || bits > (family === "ipv6" ? 128 : 32)) return false
  const range = new BlockList()
  range.addSubnet(network, bits, family)
  return range.check(host, family)
}

/** One entry of `NO_PROXY`: `*`, a range of addresses, or a host or domain, perhaps with a port. */
const exempts = (entry: string, url: URL): boolean => {
  const host = hostOf(url)
  const [, network, bits] = entry.match(/^(.+)\/(\d+)$/) ?? []
  if (network) return isInRange(host, network, Number(bits))
  const [, name = entry, port] = (isIP(entry) === 0 && entry.match(/^\[?(.*?)\]?(?::(\d+))?$/)) || []
  if (port && Number(port) !== portOf(url)) return false
  return name.startsWith("*") ? host.endsWith(name.slice(1)) : `.${host}`.endsWith(`.${name.replace(/^\./, "")}`)
}

/** The proxy that `env` names for a URL. The libraries for this read `process.env` alone, which is not ours to change. */
export const proxyFor = (url: URL, env: Env): string | undefined => {
  const setting = (name: string): string => env[name] || env[name.toUpperCase()] || ""
  const proxy = setting(`${url.protocol.slice(0, -1)}_proxy`) || setting("all_proxy")
  const exemptions =
    setting("no_proxy")
      .toLowerCase()
      .match(/[^,\s]+/g) ?? []
  if (proxy === "" || exemptions.some((entry) => exempts(entry, url))) return undefined
  return proxy.includes("://") ? proxy : `http://${proxy}`
}

export const proxyAgent = (
  url: URL,
  env: Env,
  options: Pick<Https.AgentOptions, "keepAlive" | "ca">,
): Https.Agent | undefined => {
  const proxy = proxyFor(url, env)
  if (proxy === undefined) return undefined
  if (!/^https?:/i.test(proxy) || !URL.canParse(proxy))
    throw new Error("The proxy must be an http:// or https:// address.")
  const agent = url.protocol === "https:" ? new HttpsProxyAgent(proxy, options) : new HttpProxyAgent(proxy, options)
  // The constructor's options are for the proxy; these are for the provider behind it. For an IP address the library
  // would check the certificate against "localhost".
  const host = hostOf(url)
  agent.options = {
    ...agent.options,
    ca: options.ca,
    checkServerIdentity: (_, cert) => checkServerIdentity(host, cert),
  }
  // Left unsaid, the library reads the protocol off a stack trace, and we capture none.
  agent.protocol = url.protocol
  agent.defaultPort = url.protocol === "https:" ? 443 : 80
  return agent
}

import type * as Https from "node:https"
import { checkServerIdentity } from "node:tls"
import { HttpProxyAgent } from "http-proxy-agent"
import { HttpsProxyAgent } from "https-proxy-agent"
import { getProxyForUrl } from "proxy-from-env"
import type { Env } from "./host.ts"

/** The library reads `process.env` alone, and the home's `.env` must not be left there for children to inherit. */
const proxyFor = (url: URL, env: Env): string => {
  const own = process.env
  process.env = { ...env }
  try {
    return getProxyForUrl(url.href)
  } finally {
    process.env = own
  }
}

export const proxyAgent = (
  url: URL,
  env: Env,
  options: Pick<Https.AgentOptions, "keepAlive" | "ca">,
): Https.Agent | undefined => {
  const proxy = proxyFor(url, env)
  if (proxy === "") return undefined
  if (!/^https?:/i.test(proxy) || !URL.canParse(proxy))
    throw new Error("The proxy must be an http:// or https:// address.")
  const agent = url.protocol === "https:" ? new HttpsProxyAgent(proxy, options) : new HttpProxyAgent(proxy, options)
  // The constructor's options are for the proxy; these are for the provider behind it. For an IP address the library
  // would check the certificate against "localhost".
  const host = url.hostname.replace(/[[\]]/g, "")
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

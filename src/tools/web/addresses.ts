import { BlockList, isIP } from "node:net"

/** IANA's special-purpose ranges, and Azure's host address. */
const CLOSED_V4 = [
  "0.0.0.0/8",
  "10.0.0.0/8",
  "100.64.0.0/10",
  "127.0.0.0/8",
  "168.63.129.16/32",
  "169.254.0.0/16",
  "172.16.0.0/12",
  "192.0.0.0/24",
  "192.0.2.0/24",
  "192.88.99.0/24",
  "192.168.0.0/16",
  "198.18.0.0/15",
  "198.51.100.0/24",
  "203.0.113.0/24",
  "224.0.0.0/3",
]
/** Global unicast, and the two ways of writing an IPv4 address, which is then judged as one. */
const OPEN_V6 = ["2000::/3", "::ffff:0:0/96", "64:ff9b::/96"]
const CLOSED_V6 = ["2001::/23", "2001:db8::/32", "2002::/16", "3fff::/20"]

const familyOf = (address: string): "ipv4" | "ipv6" => (address.includes(":") ? "ipv6" : "ipv4")

const listOf = (ranges: ReadonlyArray<string>): BlockList => {
  const list = new BlockList()
  for (const [network = "", bits] of ranges.map((range) => range.split("/"))) {
    list.addSubnet(network, Number(bits), familyOf(network))
    if (familyOf(network) === "ipv4") list.addSubnet(`64:ff9b::${network}`, 96 + Number(bits), "ipv6")
  }
  return list
}

const [open, closed] = [listOf(OPEN_V6), listOf([...CLOSED_V4, ...CLOSED_V6])]

/** Whether an IP address is one of the open internet's. */
export const isPublic = (address: string): boolean => {
  const family = familyOf(address)
  return isIP(address) !== 0 && (family === "ipv4" || open.check(address, family)) && !closed.check(address, family)
}

import { hostname } from "node:os"
import { birthOf } from "./survivors.ts"

/** Names this process in stored claims, so that a claim ends with it and needs no time-out. */
export const thisOwner = (): string => `${process.pid}:${birthOf(process.pid)}:${hostname()}`

/** An owner on another host counts as gone: homes move between CI machines, and nothing here can ask. */
export const isAlive = (owner: string): boolean => {
  const [pid, birth, ...host] = owner.split(":")
  return host.join(":") === hostname() && Number(pid) > 0 && String(birthOf(Number(pid))) === birth
}

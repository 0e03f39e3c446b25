import * as fs from "node:fs"
import { dirname, resolve } from "node:path"
import { isRecord } from "effect/Predicate"
import { mapStrings, parseObject } from "../domain/json.ts"
import { ifPresent } from "../host/files.ts"
import type { Env, HostService } from "../host/host.ts"
import { resolvePath } from "../host/host.ts"
import type { Layer } from "./layers.ts"
import { readLayer } from "./layers.ts"
import { itemsOf } from "./lists.ts"
import type { Tree } from "./tree.ts"
import { normalize } from "./tree.ts"
import { expandWithDefaults } from "./variables.ts"

/** A file that the caller names, with `--config` or `--mcp-config`. Its text is given, as it may come from a pipe. */
export interface NamedFile {
  readonly kind: "config" | "mcp"
  readonly path: string
  readonly text: string
}

const mapValues = (value: unknown, change: (item: unknown) => unknown): unknown =>
  isRecord(value) ? Object.fromEntries(Object.entries(value).map(([key, item]) => [key, change(item)])) : value

const IS_RELATIVE = /^\.\.?\//

/** An argument is the folder's only if it names a file there, such as a script. `./src` is the working folder's. */
const anchoredWord = (folder: string, word: string, isProgram: boolean): string =>
  IS_RELATIVE.test(word) && (isProgram || ifPresent(() => fs.statSync(resolve(folder, word)).isFile()))
    ? resolve(folder, word)
    : word

const anchoredHook = (folder: string, hook: unknown): unknown => {
  if (!isRecord(hook) || typeof hook.command !== "string") return hook
  const command = hook.command.trim().replace(/'[^']*'|"[^"]*"|[^\s'"]+/g, (written, at: number) => {
    const word = written.replace(/^(['"])(.*)\1$/s, "$2")
    const path = anchoredWord(folder, word, at === 0)
    return path === word ? written : `'${path.replaceAll("'", `'"'"'`)}'`
  })
  return { ...hook, command }
}

const anchoredServer = (host: HostService, folder: string, server: unknown): unknown => {
  if (!isRecord(server)) return server
  // Its command and arguments are from there already.
  if (typeof server.cwd === "string") return { ...server, cwd: resolvePath(host, folder, server.cwd) }
  const [{ command }, args] = [server, itemsOf(server.args)]
  return {
    ...server,
    ...(typeof command === "string" && { command: anchoredWord(folder, command, true) }),
    ...(Array.isArray(args) && {
      args: args.map((arg) => (typeof arg === "string" ? anchoredWord(folder, arg, false) : arg)),
    }),
  }
}

/** `tree`, with the programs that it names found from `folder`. They still run in the working folder. */
const withProgramsFrom = (host: HostService, folder: string, tree: Tree): Tree => ({
  ...tree,
  hooks: mapValues(tree.hooks, (hooks) => [hooks].flat().map((hook) => anchoredHook(folder, hook))),
  mcp_servers: mapValues(tree.mcp_servers, (server) => anchoredServer(host, folder, server)),
})

/** Clients write a time-out in seconds or in milliseconds, and nobody means a quarter of an hour by 1000. */
const inSeconds = (timeout: unknown): unknown =>
  typeof timeout === "number" && timeout >= 1000 ? timeout / 1000 : timeout

const asOurServer = (server: unknown): unknown => {
  if (!isRecord(server)) return server
  const { type, disabled, httpUrl, serverUrl, timeout, ...rest } = server
  return {
    url: httpUrl ?? serverUrl,
    transport: type === "sse" ? type : undefined,
    enabled: disabled === true ? false : undefined,
    timeout: inSeconds(timeout),
    ...rest,
  }
}

/** The servers of a `.mcp.json`, as config keys. Throws a sentence that never quotes the file. */
const readMcpFile = ({ path, text }: NamedFile, env: Env): Layer => {
  const file = parseObject(text)
  if (file === undefined)
    throw new Error(`${path} is not a JSON object. JSON has no comments, trailing commas or Markdown fences.`)
  const servers = file.mcpServers ?? file.servers
  if (!isRecord(servers)) throw new Error(`${path} must hold { "mcpServers": { NAME: { "command" or "url": … } } }.`)
  const expand = (value: string): string =>
    expandWithDefaults(value.replaceAll("${env:", "${"), (name, fallback) => env[name] || (fallback ?? env[name]))
  const written = { mcp_servers: mapValues(servers, asOurServer) }
  return { source: path, written, tree: normalize(mapStrings(written, expand)) }
}

export const namedLayer = (host: HostService, file: NamedFile, env: Env): Layer => {
  const layer = file.kind === "mcp" ? readMcpFile(file, env) : readLayer(file.path, file.text, env)
  return { ...layer, tree: normalize(withProgramsFrom(host, dirname(file.path), layer.tree)) }
}

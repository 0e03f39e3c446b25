import { type ContentBlock, type McpServer, RequestError } from "@agentclientprotocol/sdk"
import * as Schema from "effect/Schema"
import type { Tree } from "../config/tree.ts"
import { attachment } from "../domain/history.ts"
import { LIMITS, MIB } from "../domain/limits.ts"
import { Image } from "../domain/message.ts"
import type { Task } from "../session/options.ts"

const isImage = Schema.is(Image)

const attachmentOf = (block: ContentBlock): string => {
  if (block.type === "resource_link") return `\n\nSee ${block.uri}`
  if (block.type === "resource" && "text" in block.resource) return attachment(block.resource.uri, block.resource.text)
  if (block.type === "text" || block.type === "image") return ""
  throw RequestError.invalidParams(
    undefined,
    `a prompt can't hold ${block.type === "audio" ? "audio" : "a binary resource"}`,
  )
}

/** Throws the protocol's error for a prompt that can't be taken whole. */
export const taskOf = (blocks: ReadonlyArray<ContentBlock>): Task => {
  const query = blocks.flatMap((block) => (block.type === "text" ? block.text : [])).join("\n")
  const attached = blocks.map(attachmentOf).join("")
  const images = blocks.flatMap((block) =>
    block.type === "image" ? { mediaType: block.mimeType, base64: block.data } : [],
  )
  if (!images.every((image) => isImage(image)))
    throw RequestError.invalidParams(undefined, "an image must be a PNG, JPEG, GIF or WebP")
  if ((query + attached).trim() === "") throw RequestError.invalidParams(undefined, "the prompt is blank")
  if (Buffer.byteLength(query + attached) > LIMITS.inputBytes)
    throw RequestError.invalidParams(undefined, `the prompt is over the limit of ${LIMITS.inputBytes / MIB} MiB`)
  return { query, attached, images }
}

const mapOf = (pairs: ReadonlyArray<{ readonly name: string; readonly value: string }>): Record<string, string> =>
  Object.fromEntries(pairs.map(({ name, value }) => [name, value]))

/** The client's servers, as the config's `mcp_servers`. */
export const serversOf = (servers: ReadonlyArray<McpServer>): Tree =>
  Object.fromEntries(
    servers.map((server) => [
      server.name.replace(/[^\w-]/g, "_"),
      "command" in server
        ? { command: server.command, args: server.args, env: mapOf(server.env) }
        : { url: server.url, headers: mapOf(server.headers), transport: server.type },
    ]),
  )

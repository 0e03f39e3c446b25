import { ReadBuffer, serializeMessage } from "@modelcontextprotocol/sdk/shared/stdio.js"
import type { Transport } from "@modelcontextprotocol/sdk/shared/transport.js"
import { messageOf } from "../../domain/failure.ts"
import type { Child } from "../../host/processes.ts"

const STDERR_CHARS = 2000

export interface ChildTransport extends Transport {
  /** The end of what the server wrote to stderr, which is often why it died. */
  readonly lastWords: () => string
}

/** The SDK's own stdio transport spawns for itself, out of reach of our process groups and watchdog. */
export const childTransport = ({ process: server }: Child): ChildTransport => {
  const buffer = new ReadBuffer()
  let stderr = ""
  const transport: ChildTransport = {
    start: async () => {},
    send: async (message) => void server.stdin?.write(serializeMessage(message)),
    close: async () => void server.stdin?.end(),
    lastWords: () => stderr,
  }
  const deliver = (): void => {
    for (let isEmpty = false; !isEmpty; )
      try {
        const message = buffer.readMessage()
        if (message) transport.onmessage?.(message)
        isEmpty = !message
      } catch {
        // Servers log to stdout more often than they should; such a line is no message.
      }
  }
  server.stdout?.on("data", (chunk: Buffer) => {
    try {
      buffer.append(chunk)
      deliver()
    } catch (error) {
      stderr = messageOf(error)
      server.kill("SIGKILL")
    }
  })
  server.stderr?.setEncoding("utf8").on("data", (text: string) => {
    stderr = (stderr + text).slice(-STDERR_CHARS)
  })
  // Not "close", which a child of the server can hold off; the pause lets its last output be read.
  server.once("exit", () => setTimeout(() => transport.onclose?.(), 20))
  return transport
}

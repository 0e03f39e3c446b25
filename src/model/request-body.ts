import { digestOf } from "../domain/digest.ts"
import { toJson } from "../domain/json.ts"
import type { AssistantMessage, Message, ToolMessage, UserMessage } from "../domain/message.ts"
import { type Dialect, isClaude, type ModelCall, takesThinkingBudget } from "./dialects/dialect.ts"
import type { Omissions } from "./omissions.ts"

export interface RequestBody {
  /** Valid until the next body is built. */
  readonly bytes: Buffer
  /** What reasoning data must be marked with to go back in a request like this one. */
  readonly origin: string
}

export type BodyBuilder = (call: ModelCall) => RequestBody

type Group = AssistantMessage | Array<ToolMessage | UserMessage>

/** The newest input, and the one before it with the reply between: the groups that may carry a cache mark. */
const MARKED_GROUPS = 3

const groupsOf = (messages: ReadonlyArray<Message>): Array<Group> => {
  const groups: Array<Group> = []
  for (const message of messages) {
    const last = groups.at(-1)
    if (message.role === "assistant") groups.push(message)
    else if (Array.isArray(last)) last.push(message)
    else groups.push([message])
  }
  return groups
}

/** A newer Claude signs its thinking together with the prompt before it, so it is good only while that stays the same. */
const originOf = ({ endpoint, prompt }: ModelCall): string => {
  const source = `${endpoint.dialect} ${endpoint.url.origin} ${endpoint.model}`
  if ((endpoint.dialect !== "anthropic_messages" && !isClaude(endpoint)) || takesThinkingBudget(endpoint)) return source
  const firstReply = prompt.messages.findIndex(({ role }) => role === "assistant")
  const opening = prompt.messages.slice(0, firstReply === -1 ? undefined : firstReply).map(({ content }) => content)
  return `${source} ${digestOf(JSON.stringify([prompt.system, prompt.tools, opening]))}`
}

/**
 * Builds request bodies in one growing buffer. A history only grows, so all but its last few messages are already
 * there from the request before: the work for a step does not depend on how many came before it.
 */
export const makeBodyBuilder = (dialect: Dialect, sendable: Omissions["sendable"]): BodyBuilder => {
  let buffer = Buffer.allocUnsafe(16 * 1024)
  let length = 0
  let settled:
    | { readonly prompt: ModelCall["prompt"]; readonly origin: string; messages: Array<Message>; length: number }
    | undefined

  const write = (text: string): void => {
    const needed = length + Buffer.byteLength(text)
    if (needed > buffer.length) buffer = Buffer.concat([buffer.subarray(0, length)], Math.ceil(needed * 1.5))
    length += buffer.write(text, length)
  }
  const writeItems = (items: ReadonlyArray<object>): void => {
    for (const item of items) write(`${toJson(item)},`)
  }

  const begin = (call: ModelCall): NonNullable<typeof settled> => {
    length = 0
    write(`${toJson({ ...dialect.fields(call), ...call.endpoint.extraBody }).slice(0, -1)},"${dialect.listName}":[`)
    writeItems(dialect.opening(call))
    return { prompt: call.prompt, origin: originOf(call), messages: [], length }
  }

  return (call) => {
    const { system, tools, messages } = call.prompt
    const isExtension =
      settled?.prompt.system === system &&
      settled.prompt.tools === tools &&
      settled.messages.length > 0 &&
      settled.messages.every((message, at) => message === messages[at])
    if (!settled || !isExtension) settled = begin(call)
    const { origin } = settled
    length = settled.length
    const groups = groupsOf(messages.slice(settled.messages.length))
    for (const [at, group] of groups.entries()) {
      const isRecent = at >= groups.length - MARKED_GROUPS
      if (Array.isArray(group)) writeItems(dialect.inputs(group.map(sendable), isRecent, call))
      else {
        const { reasoning } = sendable(group)
        writeItems(dialect.reply(group, reasoning?.origin === origin ? reasoning.data : undefined, call))
      }
      if (isRecent) continue
      settled.messages.push(...[group].flat())
      settled.length = length
    }
    length -= ",".length
    write("]}")
    return { bytes: buffer.subarray(0, length), origin }
  }
}

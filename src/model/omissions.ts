import type { Failure } from "../domain/failure.ts"
import type { Message } from "../domain/message.ts"

/** What one provider won't take of a history, and can do without: old reasoning, and tools' images. */
export interface Omissions {
  readonly sendable: <M extends Message>(message: M) => M
  /** Leaves out from now on what the failure blames. `false` if that is nothing, so that there is no use in trying again. */
  readonly learnFrom: (failure: Failure, messages: ReadonlyArray<Message>) => boolean
}

const BLAMES_REASONING =
  /bound to a different conversation|invalid\W+signature|thinking\W.{0,60}cannot be modified|encrypted[_ ]content|thought[_ ]signature/i
const BLAMES_IMAGES = /\bimage|vision|multimodal/i
const NO_IMAGE = "[The image is left out: this model can't take it.]"

const hasImages = (message: Message): boolean => message.role === "tool" && Boolean(message.images?.length)

export const makeOmissions = (canSee: boolean): Omissions => {
  const refused = new WeakSet<Message>()
  return {
    sendable: (message) => {
      if (message.role === "assistant") return refused.has(message) ? { ...message, reasoning: undefined } : message
      return hasImages(message) && (!canSee || refused.has(message))
        ? { ...message, images: undefined, content: `${message.content}\n${NO_IMAGE}` }
        : message
    },
    learnFrom: ({ reason, message: said }, messages) => {
      // Of an image, llama.cpp complains with a 500 and OpenRouter with a 404.
      if (reason !== "rejected" && reason !== "server_error" && reason !== "model") return false
      const isBlamed = (message: Message): boolean =>
        message.role === "assistant"
          ? message.reasoning !== undefined && BLAMES_REASONING.test(said)
          : canSee && hasImages(message) && BLAMES_IMAGES.test(said)
      const blamed = messages.filter((message) => !refused.has(message) && isBlamed(message))
      for (const message of blamed) refused.add(message)
      return blamed.length > 0
    },
  }
}

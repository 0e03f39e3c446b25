import * as Schema from "effect/Schema"
import { Partial } from "../domain/failure.ts"
import { defineTool, type Tool } from "./tool.ts"

const Input = Schema.Struct({ reason: Schema.String })

export const giveUp = (): Tool =>
  defineTool({
    name: "give_up",
    description:
      "End the run as failed because the task itself can't be done. Use this instead of an apology. " +
      "Bad findings are an answer, not a failure.",
    input: Input,
    run: ({ reason }) => new Partial({ reason: "gave_up", message: `The agent gave up: ${reason}` }),
  })

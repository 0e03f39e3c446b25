import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type { Masker } from "../config/mask.ts"
import type { Settings } from "../config/settings.ts"
import { countCodePoints } from "../domain/text.ts"
import { writeAtomically } from "../host/files.ts"
import { storePath } from "../host/home.ts"
import { exclusively } from "../host/lock.ts"
import { ENTRY_SEPARATOR, memoryFile, readMemory } from "../prompt/memory.ts"
import { defineTool, described, type Tool } from "./tool.ts"

const Input = Schema.Struct({
  target: Schema.Literal("memory", "user"),
  action: Schema.optional(Schema.Literal("add", "replace", "remove")),
  content: Schema.optional(Schema.String),
  old_text: Schema.optional(described(Schema.String, "A part of the one entry to replace or remove")),
})

const changed = (
  entries: ReadonlyArray<string>,
  { action = "add", content = "", old_text = "" }: typeof Input.Type,
): Array<string> => {
  const entry = content.trim().replace(/^§$/gm, "")
  if (action !== "remove" && entry === "") throw new Error("content is empty.")
  if (action === "add") return [...new Set([...entries, entry])]
  const matches = entries.filter((each) => old_text !== "" && each.includes(old_text))
  if (matches.length !== 1)
    throw new Error(`old_text must be in exactly one entry. The entries:\n${entries.join(ENTRY_SEPARATOR)}`)
  return entries.flatMap((each) => (each !== matches[0] ? each : action === "replace" ? entry : []))
}

export const memory = (settings: Settings, masker: Masker): Tool =>
  defineTool({
    name: "memory",
    description: 'Keep a short fact for later runs: about the work ("memory") or about the person ("user").',
    input: Input,
    aliases: { content: ["new_text"] },
    run: (input) => {
      const file = memoryFile(settings, input.target)
      const update = (): string => {
        if (!file.isEnabled) throw new Error("This memory is turned off in config.yaml.")
        const before = readMemory(file)
        const text = masker.text(changed(before, input).join(ENTRY_SEPARATOR))
        const size = countCodePoints(text)
        if (size > file.charLimit && input.action !== "remove")
          throw new Error(
            `That makes ${size} characters, and the limit is ${file.charLimit}. Shorten or remove an entry:\n${before.join(ENTRY_SEPARATOR)}`,
          )
        writeAtomically(file.path, text, 0o600)
        return `Saved: ${size} of ${file.charLimit} characters are used.`
      }
      return Effect.map(exclusively(settings.home, storePath(settings.home, "memory-lock"), update), (text) => ({
        text,
      }))
    },
  })

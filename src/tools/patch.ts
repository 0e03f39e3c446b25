import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Schema from "effect/Schema"
import { noSuchFile, readWhole } from "../backend/files.ts"
import { LIMITS, MIB } from "../domain/limits.ts"
import { plural } from "../domain/text.ts"
import { PATH_ALIASES } from "./arguments.ts"
import type { ToolContext } from "./context.ts"
import { nearestPassage } from "./edit/nearest.ts"
import type { Replacement } from "./edit/replace.ts"
import { replaceIn } from "./edit/replace.ts"
import { editOf, encodedFor } from "./editing.ts"
import { encodingOf, textOf } from "./encoding.ts"
import { defineTool, type Tool, ToolError } from "./tool.ts"

/** As far into a file as a passage like the missing one is looked for. */
const COMPARED_BYTES = 4 * MIB

const whyNot = (result: Exclude<Replacement, { _tag: "Replaced" }>, path: string, nearest: () => string): string => {
  switch (result._tag) {
    case "Ambiguous":
      return `old_string occurs more than once (lines ${result.lines.join(", ")}). Add lines around it, or set replace_all.`
    case "Misindented":
      return (
        `old_string is at line ${result.line}, but new_string would not be indented as the file is. ` +
        `Give both as whole lines, with the file's own tabs or spaces. ${nearest()}`
      )
    case "NotFound":
      return `old_string is not in ${path}. ${nearest()}`
    case "TooBig":
      return `${path} would grow past ${LIMITS.fileBytes / MIB} MiB. Change it with the terminal.`
  }
}

const Input = Schema.Struct({
  path: Schema.String,
  old_string: Schema.String,
  new_string: Schema.String,
  replace_all: Schema.optional(Schema.Boolean),
})

export const patch = ({ resolve, files, masker }: ToolContext): Tool =>
  defineTool({
    name: "patch",
    description:
      "Replace old_string with new_string in a file. Copy old_string exactly, without line numbers, and long enough " +
      "to occur once, unless replace_all is set.",
    input: Input,
    aliases: { path: PATH_ALIASES, old_string: ["old_str", "old_text"], new_string: ["new_str", "new_text"] },
    // Upstream's other mode takes a whole patch.
    translate: ({ mode = "replace", ...rest }) =>
      mode === "replace" ? Either.right(rest) : Either.left('mode: there is only "replace"'),
    action: ({ path }) => ({ _tag: "Write", path: resolve(path) }),
    run: Effect.fnUntraced(function* ({ path, old_string, new_string, replace_all = false }) {
      if (old_string === "")
        return yield* new ToolError({ message: "old_string is empty. To create a file, use write_file." })
      if (old_string === new_string) return yield* new ToolError({ message: "old_string and new_string are the same." })
      const target = resolve(path)
      const before = yield* readWhole(files, target)
      if (!before) return yield* noSuchFile(path)
      const file = { path, content: before, encoding: encodingOf(before) }
      const [old, replacement] = [
        yield* encodedFor(file, old_string, masker),
        yield* encodedFor(file, new_string, masker),
      ]
      const result = replaceIn(before, old, replacement, replace_all)
      if (result._tag !== "Replaced") {
        const nearest = (): string => {
          const start = masker.stream().push(textOf(before.subarray(0, COMPARED_BYTES), file.encoding))
          const passage = nearestPassage(start, old_string)
          return passage ? `The nearest match:\n${passage}` : "Read the file again and copy the text from it."
        }
        return yield* new ToolError({ message: `Nothing changed: ${whyNot(result, path, nearest)}` })
      }
      yield* files.write(target, result.content)
      const how = result.isLoose ? ", matching apart from whitespace; the new lines were indented to fit" : ""
      return {
        text: `Patched ${path} in ${plural(result.count, "place")}${how}.`,
        edit: editOf(path, before, result.content),
      }
    }),
  })

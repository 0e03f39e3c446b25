import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Schema from "effect/Schema"
import { noSuchFile, readWhole } from "../backend/files.ts"
import { plural } from "../domain/text.ts"
import { PATH_ALIASES } from "./arguments.ts"
import type { ToolContext } from "./context.ts"
import { editOf, unmasked } from "./editing.ts"
import { nearestPassage } from "./nearest.ts"
import { replaceIn } from "./replace.ts"
import { defineTool, type Tool, ToolError } from "./tool.ts"

export const patch = ({ resolve, files, masker }: ToolContext): Tool =>
  defineTool({
    name: "patch",
    description:
      "Replace old_string with new_string in a file. Copy old_string exactly, without line numbers, and long enough " +
      "to occur once, unless replace_all is set.",
    input: Schema.Struct({
      path: Schema.String,
      old_string: Schema.String,
      new_string: Schema.String,
      replace_all: Schema.optional(Schema.Boolean),
    }),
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
      const [old, replacement] = [
        yield* unmasked(old_string, before, masker),
        yield* unmasked(new_string, before, masker),
      ]
      const result = replaceIn(before, old, replacement, replace_all)
      if (result._tag === "Ambiguous")
        return yield* new ToolError({
          message: `Nothing changed: old_string occurs more than once (lines ${result.lines.join(", ")}). Add lines around it, or set replace_all.`,
        })
      if (result._tag === "NotFound") {
        const nearest = nearestPassage(masker.text(before.toString()), old_string)
        const advice = nearest ? `The nearest match:\n${nearest}` : "Read the file again and copy the text from it."
        return yield* new ToolError({ message: `Nothing changed: old_string is not in ${path}. ${advice}` })
      }
      yield* files.write(target, result.content)
      const how = result.isLoose ? ", matching apart from whitespace; the file's indentation was kept" : ""
      return {
        text: `Patched ${path} in ${plural(result.count, "place")}${how}.`,
        edit: editOf(path, before, result.content),
      }
    }),
  })

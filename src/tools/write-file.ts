import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import { isRecord } from "effect/Predicate"
import * as Schema from "effect/Schema"
import { readWhole } from "../backend/files.ts"
import { plural } from "../domain/text.ts"
import type { Arguments } from "./arguments.ts"
import { PATH_ALIASES } from "./arguments.ts"
import type { ToolContext } from "./context.ts"
import { editOf, unmasked } from "./editing.ts"
import { defineTool, type Tool } from "./tool.ts"

const BOM = "\ufeff"

/** The model sees neither a BOM nor CRLF, so a file that it rewrites would lose them. */
const inStyleOf = (old: string, content: string): string => {
  const isCrlf = old.includes("\r\n") && !/(?<!\r)\n/.test(old) && !content.includes("\r")
  const text = isCrlf ? content.replaceAll("\n", "\r\n") : content
  return old.startsWith(BOM) && text !== "" && !text.startsWith(BOM) ? BOM + text : text
}

/** Outside a JSON file, a list might as well be one of lines. */
const withJsonAsText = (given: Arguments): Arguments =>
  isRecord(given.content) ||
  (Array.isArray(given.content) && typeof given.path === "string" && given.path.endsWith(".json"))
    ? { ...given, content: `${JSON.stringify(given.content, null, 2)}\n` }
    : given

export const writeFile = ({ resolve, files, masker }: ToolContext): Tool =>
  defineTool({
    name: "write_file",
    description: "Create a file, or replace all of it. Makes folders. To change a part, use patch.",
    input: Schema.Struct({ path: Schema.String, content: Schema.String }),
    aliases: { path: PATH_ALIASES, content: ["contents", "file_text", "text"] },
    translate: (given) => Either.right(withJsonAsText(given)),
    action: ({ path }) => ({ _tag: "Write", path: resolve(path) }),
    run: Effect.fnUntraced(function* ({ path, content }) {
      const target = resolve(path)
      const before = yield* readWhole(files, target)
      const after = Buffer.from(yield* unmasked(inStyleOf(before?.toString() ?? "", content), before, masker))
      yield* files.write(target, after)
      return { text: `Wrote ${plural(after.length, "byte")} to ${path}.`, edit: editOf(path, before, after) }
    }),
  })

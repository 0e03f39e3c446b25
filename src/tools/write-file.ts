import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import { isRecord } from "effect/Predicate"
import * as Schema from "effect/Schema"
import { readWhole } from "../backend/files.ts"
import { MIB } from "../domain/limits.ts"
import { isBinary, plural } from "../domain/text.ts"
import type { Arguments } from "./arguments.ts"
import { PATH_ALIASES } from "./arguments.ts"
import type { ToolContext } from "./context.ts"
import { editOf, encodedFor } from "./editing.ts"
import type { Encoding } from "./encoding.ts"
import { encodingOf } from "./encoding.ts"
import { LINE_CUT } from "./page.ts"
import { defineTool, type Tool, ToolError } from "./tool.ts"

const BOM = "\ufeff"

/** The model sees neither a BOM nor CRLF, so a file that it rewrites would lose them. */
const inStyleOf = (before: Buffer, content: string): string => {
  const old = before.toString("utf8", 0, MIB)
  const isCrlf = old.includes("\r\n") && !/(?<!\r)\n/.test(old) && !content.includes("\r")
  const text = isCrlf ? content.replaceAll("\n", "\r\n") : content
  return old.startsWith(BOM) && text !== "" && !text.startsWith(BOM) ? BOM + text : text
}

const encodingToKeep = (before: Buffer): Encoding => {
  const encoding = encodingOf(before)
  return encoding !== "utf16" && isBinary(before) ? "utf8" : encoding
}

/** Outside a JSON file, a list might as well be one of lines. */
const withJsonAsText = (given: Arguments): Arguments =>
  isRecord(given.content) ||
  (Array.isArray(given.content) && typeof given.path === "string" && given.path.endsWith(".json"))
    ? { ...given, content: `${JSON.stringify(given.content, null, 2)}\n` }
    : given

const Input = Schema.Struct({ path: Schema.String, content: Schema.String })

export const writeFile = ({ resolve, files, masker }: ToolContext): Tool =>
  defineTool({
    name: "write_file",
    description: "Create a file, or replace all of it. Makes folders. To change a part, use patch.",
    input: Input,
    aliases: { path: PATH_ALIASES, content: ["contents", "file_text", "text"] },
    translate: (given) => Either.right(withJsonAsText(given)),
    action: ({ path }) => ({ _tag: "Write", path: resolve(path) }),
    run: Effect.fnUntraced(function* ({ path, content }) {
      const target = resolve(path)
      const before = yield* readWhole(files, target)
      if (before && content.includes(LINE_CUT) && !before.includes(LINE_CUT))
        return yield* new ToolError({
          message: `Nothing changed: content has a line that read_file cut short, whose end would be lost. Use patch.`,
        })
      const encoding = before ? encodingToKeep(before) : "utf8"
      const text = before ? inStyleOf(before, content) : content
      const after = yield* encodedFor({ path, content: before, encoding }, text, masker)
      yield* files.write(target, after)
      return { text: `Wrote ${plural(after.length, "byte")} to ${path}.`, edit: editOf(path, before, after) }
    }),
  })

import { join } from "node:path"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { systemError, trying } from "../domain/errors.ts"
import { isWithin, listFolder, readTextFile, realPath } from "../host/files.ts"
import { findSkill, type Skill, type Skills } from "../prompt/skills.ts"
import { defineTool, described, type Tool } from "./tool.ts"

const contentOf = ({ folder, body }: Skill, file: string | undefined): string => {
  if (!file) {
    const others = listFolder(folder).filter((name) => !/^(skill\.md$|\.)/i.test(name))
    return others.length ? `${body}\n\n[Also in ${folder}: ${others.join(", ")}]` : body
  }
  const path = realPath(join(folder, file))
  if (!isWithin(realPath(folder), path)) throw new Error(`${file} is outside the skill's folder.`)
  const text = readTextFile(path) ?? listFolder(path).join("\n")
  if (text === "") throw new Error(`The skill has nothing at ${file}.`)
  return text
}

export const skillView = (skills: Skills): Tool =>
  defineTool({
    name: "skill_view",
    description: "Read a skill's instructions.",
    isReadOnly: true,
    input: Schema.Struct({
      name: Schema.String,
      file_path: Schema.optional(described(Schema.String, "Another file of the skill")),
    }),
    run: ({ name, file_path }) =>
      Effect.map(
        trying(systemError, () => contentOf(findSkill(skills, name), file_path)),
        (text) => ({ text }),
      ),
  })

// The declarations that users get: the stream's, made from its JSON Schema so that they need no Effect, and the library's.
import { execFile } from "node:child_process"
import fs from "node:fs"
import { dirname } from "node:path"
import { promisify } from "node:util"
import { compile } from "json-schema-to-typescript"

const PUBLIC = ["index", "effect", "library/api", "library/effect-api", "domain/failure"]
const ALL = "dist/declarations"

const write = (name, text) => {
  fs.mkdirSync(dirname(`dist/types/${name}`), { recursive: true })
  fs.writeFileSync(`dist/types/${name}.d.ts`, text)
}

export const writeTypes = async ({ $ref, $defs }) => {
  const closed = JSON.parse(JSON.stringify({ ...$defs[$ref.split("/").at(-1)], $defs }), (key, value) =>
    key === "additionalProperties" && value === true ? undefined : value,
  )
  write("domain/wire", await compile(closed, "StreamEvent", { additionalProperties: false, bannerComment: "" }))
  const flags = [
    "--noEmit",
    "false",
    "--noCheck",
    "--declaration",
    "--emitDeclarationOnly",
    "--rootDir",
    ".",
    "--outDir",
    ALL,
  ]
  await promisify(execFile)("node_modules/.bin/tsc", flags)
  for (const name of PUBLIC)
    write(name, fs.readFileSync(`${ALL}/src/${name}.d.ts`, "utf8").replaceAll('.ts";', '.js";'))
  fs.rmSync(ALL, { recursive: true })
}

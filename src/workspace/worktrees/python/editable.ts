import * as fs from "node:fs"
import { isAbsolute, join, relative } from "node:path"
import { fileURLToPath } from "node:url"
import * as Schema from "effect/Schema"
import { parseJson } from "../../../domain/json.ts"
import { attempt } from "../../../host/attempt.ts"
import { isWithin, listFolder, realPath } from "../../../host/files.ts"
import { isFile } from "../../../host/stats.ts"

const isEditableUrl = Schema.is(
  Schema.Struct({
    url: Schema.String.pipe(Schema.startsWith("file:///")),
    dir_info: Schema.Struct({ editable: Schema.Literal(true) }),
  }),
)

/** What we can't read, Python can't either. */
export const textIn = (path: string): string => attempt(() => (isFile(path) ? fs.readFileSync(path, "utf8") : "")) ?? ""

/** How the packages in some `site-packages` folders lead to a checkout. Paths are from its root. */
export interface Editables {
  /** The folders that they put on the import path. */
  readonly folders: ReadonlyArray<string>
  /** The projects that were installed, by those folders or by an import hook. */
  readonly projects: ReadonlyArray<string>
}

/** `undefined` if none leads there. */
export const findEditables = (sites: ReadonlyArray<string>, checkout: string): Editables | undefined => {
  const entries = sites.flatMap((site) => listFolder(site).map((name) => join(site, name)))
  const inCheckout = (paths: ReadonlyArray<string>): Array<string> =>
    paths.flatMap((path) =>
      isAbsolute(path) && isWithin(checkout, realPath(path)) ? relative(checkout, realPath(path)) : [],
    )
  const folders = inCheckout(entries.flatMap((path) => (path.endsWith(".pth") ? textIn(path).split(/\s*\n/) : [])))
  const projects = inCheckout(
    entries
      .flatMap((path) => (path.endsWith(".dist-info") ? [parseJson(textIn(join(path, "direct_url.json")))] : []))
      .filter(isEditableUrl)
      .map(({ url }) => fileURLToPath(url)),
  )
  return folders.length + projects.length > 0 ? { folders, projects } : undefined
}

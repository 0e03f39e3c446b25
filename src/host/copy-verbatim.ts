import * as fs from "node:fs"
import { dirname } from "node:path"

/** Copies a file, a folder or a link to a free name, and follows no link. */
export const copyVerbatim = (from: string, to: string): void => {
  fs.mkdirSync(dirname(to), { recursive: true })
  // Node 24's `cpSync` throws when `from` is a link that leads nowhere.
  if (fs.lstatSync(from).isSymbolicLink()) fs.symlinkSync(fs.readlinkSync(from, "buffer"), to)
  else fs.cpSync(from, to, { recursive: true, verbatimSymlinks: true })
}

import * as fs from "node:fs"
import { dirname } from "node:path"
import { ifPresent } from "../config/files.ts"
import { digestOf, type Home, makePrivateFolder, storePath } from "../config/home.ts"

const pathOf = (home: Home, card: string): string => storePath(home, "requeued", digestOf(card))

/** The session that a card's last run left when it was rate-limited. */
export const requeuedSession = (home: Home, card: string): string | undefined =>
  ifPresent(() => fs.readFileSync(pathOf(home, card), "utf8"))?.trim()

export const setRequeuedSession = (home: Home, card: string, id: string | undefined): void => {
  const path = pathOf(home, card)
  if (id === undefined) fs.rmSync(path, { force: true })
  else {
    makePrivateFolder(dirname(path))
    fs.writeFileSync(path, `${id}\n`)
  }
}

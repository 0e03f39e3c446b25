import * as fs from "node:fs"
import { join } from "node:path"
import { digestOf } from "../domain/digest.ts"
import { MIB } from "../domain/limits.ts"
import { attempt } from "../host/attempt.ts"
import { visibleEntries } from "../host/files.ts"
import type { Scene } from "./changes/changes.ts"
import { signatureAt } from "./changes/signature.ts"
import { holdsTestSettings } from "./test-files.ts"
import { withOriginalSettings } from "./test-settings.ts"

/** What a test file was, for where there is no git to keep it. */
export interface TestPrint {
  readonly path: string
  readonly isIntact: () => boolean
}

const PASSED_OVER = /^(\.git|\.hermes|node_modules|\.?venv|\.tox|__pycache__|\.\w+_cache|target)$/

const filesIn = (root: string, folder: string): Array<string> =>
  visibleEntries(join(root, folder)).flatMap((entry) => {
    const path = join(folder, entry.name)
    return entry.isDirectory() ? (PASSED_OVER.test(entry.name) ? [] : filesIn(root, path)) : path
  })

const smallText = (file: string): string | undefined =>
  attempt(() => {
    const stats = fs.statSync(file)
    return stats.isFile() && stats.size <= MIB ? fs.readFileSync(file, "latin1") : undefined
  })

const printOf = (file: string): string => digestOf(smallText(file) ?? signatureAt(file))

export const testPrints = ({ root, isTest }: Scene): Array<TestPrint> =>
  filesIn(root, "").flatMap((path) => {
    const file = join(root, path)
    if (isTest(path)) {
      const print = printOf(file)
      return { path, isIntact: () => printOf(file) === print }
    }
    const settings = holdsTestSettings(path) ? smallText(file) : undefined
    if (settings === undefined) return []
    return { path, isIntact: () => withOriginalSettings(path, settings, smallText(file) ?? "") === undefined }
  })

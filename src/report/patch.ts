import { parsePatch } from "diff"
import { attempt } from "../host/attempt.ts"

export interface FilePatch {
  readonly path: string
  readonly status: "new" | "deleted" | "changed"
  /** From the first hunk on. */
  readonly lines: ReadonlyArray<string>
  readonly isCut: boolean
}

/** The files of `result.diff`. It may be cut anywhere, so only the headers go to the parser, which is strict. */
export const filePatchesOf = (diff: string): Array<FilePatch> =>
  diff.split(/(?<=\n)(?=diff --git |Changed, not shown: )/).flatMap((text) => {
    const [header = "", body = ""] = text.split(/(?<=\n)((?:@@|Binary files) [\s\S]*)/)
    const file = attempt(() => parsePatch(header)[0])
    const name = file?.isDelete ? file.oldFileName : file?.newFileName
    if (name === undefined) return []
    return {
      path: name.replace(/^[ab]\//, ""),
      status: file?.isCreate ? "new" : file?.isDelete ? "deleted" : "changed",
      lines: body.trimEnd().split("\n").filter(Boolean),
      isCut: text.includes("\n[… cut"),
    }
  })

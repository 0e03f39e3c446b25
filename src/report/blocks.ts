import type { FilePatch } from "./patch.ts"

// What a report says, apart from how it is written. A plain string in a cell, and every `text`, comes from the run
// and may hold anything. A `Label`, a title and a note are our own words.

export type Tone = "good" | "bad" | "warn" | "plain"

export interface Label {
  readonly label: string
  readonly tone: Tone
}

export type Cell = string | Label

export type Block =
  | { readonly _tag: "Note"; readonly note: string }
  | { readonly _tag: "Prose"; readonly text: string }
  | { readonly _tag: "Output"; readonly text: string }
  | { readonly _tag: "Table"; readonly heads: ReadonlyArray<string>; readonly rows: ReadonlyArray<ReadonlyArray<Cell>> }
  | {
      readonly _tag: "Remark"
      readonly kind: Label
      readonly place: string
      readonly about: string
      readonly text: string
    }
  | { readonly _tag: "Patch"; readonly files: ReadonlyArray<FilePatch> }

export interface Section {
  readonly title: string
  readonly tone?: Tone | undefined
  readonly blocks: ReadonlyArray<Block>
}

export const label = (words: string | number, tone: Tone = "plain"): Label => ({ label: String(words), tone })

export const note = (words: string): Block => ({ _tag: "Note", note: words })

export const prose = (text: string | null | undefined): Array<Block> => (text?.trim() ? [{ _tag: "Prose", text }] : [])

export const tableOf = (heads: ReadonlyArray<string>, rows: ReadonlyArray<ReadonlyArray<Cell>>): Array<Block> =>
  rows.length > 0 ? [{ _tag: "Table", heads, rows }] : []

/** A section with nothing to say is left out. */
export const section = (title: string, blocks: ReadonlyArray<Block>, tone?: Tone): Array<Section> =>
  blocks.length > 0 ? [{ title, tone, blocks }] : []

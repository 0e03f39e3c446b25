import { type Document, isNode, isPair, isScalar, isSeq, LineCounter, parseDocument, type Tags, visit } from "yaml"

/** What PyYAML, which upstream uses, takes for each type. It is less than YAML 1.1 does: not `n`, `08` or `1e3`. */
const AS_PYYAML: Readonly<Record<string, string>> = {
  "tag:yaml.org,2002:bool": "..",
  "tag:yaml.org,2002:int": "[-+]?(?:[1-9]|0[bx]|0[0-7_]*$)",
  "tag:yaml.org,2002:float": "(?:[-+]?\\d[\\d_:]*\\.|\\.\\d)[\\d_]*(?:[eE][-+]\\d+)?$|[-+]?\\.[iInN]",
}

/** No setting is a date, and a new map must not be written as an `!!omap`. */
const UNUSED = /:(timestamp|omap|pairs|set|binary)$/

const customTags = (tags: Tags): Tags =>
  tags
    .filter((tag) => typeof tag === "string" || !UNUSED.test(tag.tag))
    .map((tag) =>
      typeof tag === "object" && "test" in tag && tag.test && AS_PYYAML[tag.tag]
        ? { ...tag, test: new RegExp(`^(?=${AS_PYYAML[tag.tag]})${tag.test.source}`) }
        : tag,
    )

/** The keys that lead to a value, with `0` for any place in a list. */
export type Path = ReadonlyArray<string>

/** A value that a later use of the same key replaces. */
export interface Repeated {
  readonly path: Path
  readonly value: unknown
  readonly line: number
}

export interface Yaml {
  readonly document: Document
  readonly repeated: ReadonlyArray<Repeated>
}

/** What pasting leaves behind, which the parser's own message does not name. */
const hintFor = (text: string): string => {
  if (/^```/m.test(text)) return " Take out the Markdown fence (```)."
  return /(^ *|:)\u00a0/m.test(text) ? " The file has no-break spaces: use plain ones." : ""
}

const pathOf = (ancestors: ReadonlyArray<unknown>): Path =>
  ancestors.flatMap((node) => (isPair(node) ? String(node.key) : isSeq(node) ? "0" : []))

/**
 * Parses YAML as PyYAML does, but keeps `3.10`, `22:22` or `no` as typed where `isText` says that text belongs.
 * Throws a sentence with the line, and never the line's text, which may hold a secret.
 */
export const parseYaml = (text: string, source: string, isText: (path: Path) => boolean = () => false): Yaml => {
  const lineCounter = new LineCounter()
  const lineAt = (offset: number): number => lineCounter.linePos(offset).line
  const options = { version: "1.1", customTags, uniqueKeys: false, prettyErrors: false, logLevel: "error" } as const
  const document = parseDocument(text, { ...options, lineCounter })
  const [error] = document.errors
  if (error) {
    const problem = error.code === "MULTIPLE_DOCS" ? "a second document begins here. Take out the ---" : error.message
    throw new Error(`${source}, line ${lineAt(error.pos[0])}: ${problem}.${hintFor(text)}`)
  }
  const repeated: Array<Repeated> = []
  visit(document, {
    Scalar: (role, node, ancestors) => {
      // YAML drops such a tag, which would turn the check `! grep …` into its opposite.
      if (node.tag?.startsWith("!") && node.type === "PLAIN") node.value = `${node.tag} ${node.source}`.trimEnd()
      const isTyped = typeof node.value === "boolean" || typeof node.value === "number"
      if (isTyped && (role === "key" || isText(pathOf(ancestors)))) node.value = node.source
    },
    Map: (_, map, ancestors) => {
      const lastUse = new Map(map.items.map((pair) => [String(pair.key), pair]))
      for (const pair of map.items) {
        const last = lastUse.get(String(pair.key))
        if (last === pair || !isScalar(last?.key) || typeof last.key.value === "symbol") continue
        const value: unknown = isNode(pair.value) ? pair.value.toJS(document) : null
        repeated.push({ path: pathOf([...ancestors, pair]), value, line: lineAt(last.key.range?.[0] ?? 0) })
      }
    },
  })
  return { document, repeated }
}

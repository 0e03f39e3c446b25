import { isRecord } from "effect/Predicate"
import {
  boolYaml11Tag,
  EVENT_ID,
  type Event,
  floatYaml11Tag,
  getScalarValue,
  intYaml11Tag,
  NOT_RESOLVED,
  nullYaml11Tag,
  parseEvents,
  SCALAR_STYLE,
  type ScalarEvent,
  YAMLException,
} from "js-yaml"

// js-yaml's parser gives events. The values are made from them here, since what a scalar means depends on its key.

/** The keys that lead to a value, with `0` for any place in a list. */
export type Path = ReadonlyArray<string>

/** A value that a later use of the same key replaces. */
export interface Repeated {
  readonly path: Path
  readonly value: unknown
  readonly line: number
}

export interface Yaml {
  readonly value: unknown
  readonly repeated: ReadonlyArray<Repeated>
}

/** Aliases of aliases can make a few lines stand for billions of values. */
const MAX_ALIASED_VALUES = 100_000

/** YAML 1.1 gives these a type. PyYAML, which upstream uses, does not. */
const TEXT_TO_PYYAML = /^([yYnN]$|[-+]?0[\d_]*:[\d:]*$|([-+]\.|\.(?!\d))(?![iInN]))/

const typedScalar = (text: string): unknown => {
  if (TEXT_TO_PYYAML.test(text)) return text
  for (const tag of [boolYaml11Tag, intYaml11Tag, floatYaml11Tag]) {
    const value = tag.resolve(text, false, tag.tagName)
    if (value !== NOT_RESOLVED) return value
  }
  return text
}

const scalarOf = (source: string, event: ScalarEvent, isText: () => boolean): unknown => {
  const [tag, text] = [source.slice(event.tagStart, event.tagEnd), getScalarValue(source, event)]
  if (event.style !== SCALAR_STYLE.PLAIN || tag === "!!str") return text
  // YAML drops such a tag, which would turn the check `! grep …` into its opposite.
  if (/^!(?!!)/.test(tag)) return `${tag} ${text}`.trimEnd()
  if (nullYaml11Tag.resolve(text, false, tag) === null) return null
  const value = typedScalar(text)
  return value === text || isText() ? text : value
}

const read = (source: string, isText: (path: Path) => boolean): Yaml => {
  const events = parseEvents(source, {})
  const anchors = new Map<string, { readonly value: unknown; readonly size: number }>()
  const repeated: Array<Repeated> = []
  let [at, aliased] = [1, 0]

  const offsetOf = (event: Event | undefined): number =>
    event?.type === EVENT_ID.SCALAR ? event.valueEnd : event && "start" in event ? event.start : -1
  const hasMore = (): boolean => at < events.length && events[at]?.type !== EVENT_ID.POP

  const list = (path: Path): Array<unknown> => {
    const items: Array<unknown> = []
    while (hasMore()) items.push(node([...path, "0"]))
    at++
    return items
  }

  const map = (path: Path): Record<string, unknown> => {
    const own = new Map<string, unknown>()
    const merged: Array<unknown> = []
    while (hasMore()) {
      const offset = offsetOf(events[at])
      const key = String(node(path, () => true) ?? "")
      const value = node([...path, key])
      if (own.has(key)) repeated.push({ path: [...path, key], value: own.get(key), line: lineAt(source, offset) })
      if (key === "<<") merged.push(...[value].flat())
      else own.set(key, value)
    }
    at++
    const inherited = merged
      .toReversed()
      .flatMap((each) =>
        isRecord(each)
          ? Object.entries(each)
          : YAMLException.throwAt(source, offsetOf(events[at - 2]), "<< takes only maps"),
      )
    return Object.fromEntries([...inherited, ...own])
  }

  const node = (path: Path, holdsText = (): boolean => isText(path)): unknown => {
    const [event, sizeBefore] = [events[at], at++ + aliased]
    if (!event || !("anchorStart" in event)) return null
    const anchor = source.slice(event.anchorStart, event.anchorEnd)
    if (event.type === EVENT_ID.ALIAS) {
      const { value, size } =
        anchors.get(anchor) ??
        YAMLException.throwAt(source, event.anchorStart, "this alias has no anchor. Quote a text that begins with *")
      aliased += size
      return aliased > MAX_ALIASED_VALUES ? YAMLException.throwAt(source, event.anchorStart, "too many aliases") : value
    }
    const value =
      event.type === EVENT_ID.SCALAR
        ? scalarOf(source, event, holdsText)
        : event.type === EVENT_ID.SEQUENCE
          ? list(path)
          : map(path)
    if (anchor) anchors.set(anchor, { value, size: at + aliased - sizeBefore })
    return value
  }

  const value = node([])
  if (events.length > at + 1)
    YAMLException.throwAt(source, source.lastIndexOf("\n---") + 1, "a second document begins here. Take out the ---")
  return { value, repeated }
}

const lineAt = (source: string, offset: number): number => source.slice(0, offset).split("\n").length

/** What pasting leaves behind, which the parser's own message does not name. */
const hintFor = (text: string, reason: string): string => {
  if (/^```/m.test(text)) return " Take out the Markdown fence (```)."
  if (/(^ *|:)\u00a0/m.test(text)) return " The file has no-break spaces: use plain ones."
  return reason.startsWith("bad indentation") ? " If it is indented well, its value needs quotes around all of it." : ""
}

/**
 * Parses YAML as PyYAML does, but keeps `3.10`, `22:22` or `no` as typed where `isText` says that text belongs.
 * Throws a sentence with the line, and never the line's text, which may hold a secret.
 */
export const parseYaml = (text: string, source: string, isText: (path: Path) => boolean = () => false): Yaml => {
  try {
    return read(text, isText)
  } catch (error) {
    if (!(error instanceof YAMLException)) throw error
    const [lines, line] = [text.split("\n"), error.mark?.line ?? 0]
    // People close a list as in JSON, under its key. PyYAML allows that, and the standard does not.
    if (error.reason === "deficient indentation" && /^ *[\]}]/.test(lines[line] ?? ""))
      return parseYaml(lines.with(line, ` ${lines[line]}`).join("\n"), source, isText)
    const reason = error.reason.replace(/(: | ").*/s, "")
    throw new Error(`${source}, line ${line + 1}: ${reason}.${hintFor(text, reason)}`)
  }
}

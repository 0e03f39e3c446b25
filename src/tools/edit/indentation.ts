// Works on strings that hold one byte a character.

export type IndentStyle = "\t" | " "

const SAMPLE_BYTES = 1024 * 1024
const USUAL_STEPS = [2, 3, 4]

export const indentOf = (line: string): string => line.match(/^[ \t]*/)?.[0] ?? ""

export const isBlank = (line: string): boolean => /^[ \t\r]*$/.test(line)

/** One space is no indentation, but the margin of a block comment. */
const stylesIn = (text: string): Array<IndentStyle> => [
  ...(/^\t/m.test(text) ? ["\t" as const] : []),
  ...(/^ {2}/m.test(text) ? [" " as const] : []),
]

/** How a file is indented, if it is in one way only. */
export const styleOf = (file: Buffer): IndentStyle | undefined => {
  const [style, other] = stylesIn(file.toString("latin1", 0, SAMPLE_BYTES))
  return other ? undefined : style
}

/** Whether new lines are indented unlike the file by a writer who shows no sign of knowing how the file is. */
export const isOutOfStyle = (style: IndentStyle | undefined, old: string, replacement: string): boolean => {
  const newLines = replacement.replace(/^.*/, "")
  return style !== undefined && stylesIn(newLines).length > 0 && !stylesIn(`${old}\n${replacement}`).includes(style)
}

const smallestGap = (widths: ReadonlyArray<number>): number => {
  const sorted = [...new Set(widths)].sort((a, b) => a - b)
  return sorted.reduce((gap, width, at) => Math.min(gap, width - (sorted[at - 1] ?? -Infinity)), Infinity)
}

/** The one character that all these are made of: "" if they are empty, and nothing if they are mixed. */
const fillOf = (indents: Iterable<string>): string | undefined => {
  const [fill = "", other] = new Set([...indents].join(""))
  return other ? undefined : fill
}

/** For a depth that the old text doesn't have: every depth is moved, and scaled, alike. */
const extrapolated = (
  known: ReadonlyMap<string, string>,
  written: ReadonlyArray<string>,
  style: IndentStyle | undefined,
  indent: string,
): string | undefined => {
  const [from, to] = [[...known.keys()], [...known.values()]]
  const [writtenFill, foundFill] = [fillOf([...from, ...written]), fillOf(to)]
  if (writtenFill === undefined || foundFill === undefined) return undefined
  const fill = foundFill || style || writtenFill
  const widths = (indents: ReadonlyArray<string>): Array<number> => indents.map(({ length }) => length)
  let [writtenStep, fileStep] = [smallestGap(widths(from)), smallestGap(widths(to))]
  if (known.size === 1 && fill === "\t" && writtenFill === " ") {
    ;[writtenStep, fileStep] = [smallestGap(widths([...from, ...written])), 1]
    if (!USUAL_STEPS.includes(writtenStep)) return undefined
  } else if (fill === writtenFill && writtenStep === fileStep) [writtenStep, fileStep] = [1, 1]
  const widthFor = ({ length }: string): number | undefined => {
    const steps = (length - (from[0]?.length ?? 0)) / writtenStep
    const width = (to[0]?.length ?? 0) + steps * fileStep
    return Number.isInteger(steps) && width >= 0 ? width : undefined
  }
  const width = widthFor(indent)
  const isEven = [...known].every(([each, found]) => widthFor(each) === found.length)
  return isEven && width !== undefined ? fill.repeat(width) : undefined
}

/** Gives the new lines the depths that they have in the file, or nothing if their nesting might change. */
export const reindented = (
  old: ReadonlyArray<string>,
  found: ReadonlyArray<string>,
  replacement: string,
  style: IndentStyle | undefined,
): string | undefined => {
  const known = new Map<string, string>()
  for (const [at, line] of old.entries()) {
    if (isBlank(line)) continue
    const actual = indentOf(found[at] ?? "")
    if ((known.get(indentOf(line)) ?? actual) !== actual) return undefined
    known.set(indentOf(line), actual)
  }
  if (new Set(known.values()).size !== known.size) return undefined
  if ([...known].every(([from, to]) => from === to) && !isOutOfStyle(style, old.join("\n"), replacement))
    return replacement
  const lines = replacement.split("\n")
  const written = [...new Set(lines.filter((line) => !isBlank(line)).map(indentOf))]
  const depths = new Map(written.map((each) => [each, known.get(each) ?? extrapolated(known, written, style, each)]))
  if ([...depths.values()].includes(undefined)) return undefined
  return lines
    .map((line) => (isBlank(line) ? "" : line.replace(/^[ \t]*/, (each) => depths.get(each) ?? each)))
    .join("\n")
}

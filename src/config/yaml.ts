import { type Document, LineCounter, parseDocument } from "yaml"

/** Parses YAML. Throws a sentence with the line, and never the line's text, which may hold a secret. */
export const parseYaml = (text: string, source: string): Document => {
  const lineCounter = new LineCounter()
  const document = parseDocument(text, { lineCounter, prettyErrors: false, merge: true, logLevel: "error" })
  const [error] = document.errors
  if (error) throw new Error(`${source}, line ${lineCounter.linePos(error.pos[0]).line}: ${error.message}.`)
  return document
}

/** A value from the command line: YAML if it opens a list or a map, else the text as typed. */
export const parseValue = (text: string, source: string): unknown =>
  /^[[{]/.test(text) ? parseYaml(text, source).toJS() : text

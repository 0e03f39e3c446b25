import Turndown from "turndown"

/** The little that we use of the DOM, whose types this project leaves out. */
interface Element {
  readonly nodeName: string
  readonly textContent: string | null
  readonly previousElementSibling: Element | null
  readonly parentNode: Element | null
  readonly children: ArrayLike<Element>
  readonly getAttribute: (name: string) => string | null
}

const NOISE = /^(script|style|noscript|template|svg|iframe|nav|footer|select)$/i

const isFirstRow = (row: Element): boolean =>
  row.previousElementSibling === null && !/^(THEAD|TBODY)$/.test(row.parentNode?.previousElementSibling?.nodeName ?? "")

const fenced = (code: string): string => {
  const longest = (code.match(/`{3,}/g) ?? []).reduce((most, { length }) => Math.max(most, length), 2)
  const fence = "`".repeat(longest + 1)
  return `\n\n${fence}\n${code.trimEnd()}\n${fence}\n\n`
}

/** A page that marks its main part is read without the menus around it. */
const mainPartOf = (html: string): string => {
  const [start, end] = [html.search(/<main[\s>]/), html.lastIndexOf("</main>")]
  return start !== -1 && end > start ? html.slice(start, end) : html
}

export const toMarkdown = (html: string, base: URL): string => {
  const converter = new Turndown({ headingStyle: "atx", bulletListMarker: "-" })
  const rule = (names: RegExp, replacement: (content: string, node: Element) => string): void =>
    void converter.addRule(names.source, { filter: ({ nodeName }: Element) => names.test(nodeName), replacement })
  // A model reads it, and would copy the backslashes into code.
  converter.escape = (text) => text
  rule(/^TITLE$/, (content) => `# ${content}\n\n`)
  rule(/^PRE$/, (_, { textContent }) => fenced(textContent ?? ""))
  rule(/^IMG$/, (_, node) => node.getAttribute("alt")?.replace(/.+/s, "[image: $&]") ?? "")
  rule(/^A$/, (content, node) => {
    const href = node.getAttribute("href") ?? "#"
    const leadsAway = content.trim() !== "" && !/^(#|javascript:|data:)/i.test(href) && URL.canParse(href, base.href)
    return leadsAway ? `[${content.trim()}](${new URL(href, base).href})` : content
  })
  rule(
    /^T[HD]$/,
    (content) =>
      ` ${content
        .trim()
        .replace(/\s*\n\s*/g, " ")
        .replaceAll("|", "\\|")} |`,
  )
  rule(/^TR$/, (content, row) => `|${content}\n${isFirstRow(row) ? `|${" --- |".repeat(row.children.length)}\n` : ""}`)
  rule(/^T(HEAD|BODY|FOOT)$/, (content) => content)
  rule(NOISE, () => "")
  return converter.turndown(mainPartOf(html))
}

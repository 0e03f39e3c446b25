import { oneLine, printable } from "../../domain/text.ts"
import type { Result } from "../../domain/wire.ts"
import type { Severity } from "../../report/findings.ts"
import { countOf, isReview, placeOf, worstFirst } from "../../report/findings.ts"
import type { Paint, Style } from "../../sinks/style.ts"

const STYLES: Readonly<Record<Severity, Style>> = { error: "red", warning: "yellow", note: "cyan" }

/** A review as a person reads it, in place of its JSON. */
export const reviewLines = ({ structured }: Result, paint: Paint): Array<string> => {
  if (!isReview(structured)) return []
  const findings = worstFirst(structured.findings).flatMap((finding) => [
    "",
    `${oneLine(placeOf(finding), 500)}: ${paint(STYLES[finding.severity], finding.severity)}: ${paint("bold", oneLine(finding.title, 500))}`,
    printable(finding.body).trim().replace(/^/gm, "    "),
  ])
  return [...findings, "", `${printable(structured.summary).trim()} (${countOf(structured.findings)})`]
}

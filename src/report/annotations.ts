import { digestOf } from "../domain/digest.ts"
import { printable } from "../domain/text.ts"
import { VERSION } from "../domain/version.ts"
import { inertLines } from "../sinks/workflow-commands.ts"
import type { Finding, Severity } from "./findings.ts"
import { SEVERITIES, worstFirst } from "./findings.ts"
import type { Runs } from "./runs.ts"

const GITHUB_LEVELS: Readonly<Record<Severity, string>> = { error: "error", warning: "warning", note: "notice" }
const GITLAB_LEVELS: Readonly<Record<Severity, string>> = { error: "critical", warning: "major", note: "info" }

const ruleOf = (severity: Severity): string => `review/${severity}`

/** Each finding with a name that it keeps when lines move, and that no other has. */
const fingerprinted = (findings: ReadonlyArray<Finding>): Array<Finding & { readonly fingerprint: string }> => {
  const seen = new Map<string, number>()
  return findings.map((finding) => {
    const key = `${finding.path}\0${finding.title}`
    seen.set(key, (seen.get(key) ?? 0) + 1)
    return {
      ...finding,
      fingerprint: digestOf(`${key}\0${seen.get(key)}`),
    }
  })
}

const percentEncoded = (text: string, special: RegExp): string =>
  inertLines(printable(text)).replace(special, encodeURIComponent)

/** GitHub's annotations, a line each. It shows only the first few of a step, so the worst come first. */
export const githubReport = ({ findings }: Runs): string =>
  worstFirst(findings)
    .map(({ path, line, severity, title, body }) => {
      const properties = Object.entries({ file: path, line: String(line), title }).map(
        ([name, value]) => `${name}=${percentEncoded(value, /[%\n:,]/g)}`,
      )
      return `::${GITHUB_LEVELS[severity]} ${properties.join(",")}::${percentEncoded(body.trim() || title, /[%\n]/g)}\n`
    })
    .join("")

/** In a SARIF message, square brackets make a link and braces a placeholder. */
const sarifText = (text: string): string =>
  text.replace(/\[(?=[^[\]]*\]\()|\](?=\()/g, "\\$&").replace(/\{\d+\}/g, "{$&}")

export const sarifReport = ({ findings, isReviewed }: Runs): object => ({
  $schema: "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json",
  version: "2.1.0",
  runs: [
    {
      tool: {
        driver: {
          name: "hermes-headless",
          version: VERSION,
          rules: SEVERITIES.map((level) => ({
            id: ruleOf(level),
            shortDescription: { text: `Review ${level}` },
            defaultConfiguration: { level },
          })),
        },
      },
      invocations: [{ executionSuccessful: isReviewed }],
      // An empty list says that the code is clean, and closes the alerts of earlier reviews.
      results:
        isReviewed || findings.length > 0
          ? fingerprinted(findings).map(({ path, line, severity, title, body, fingerprint }) => ({
              ruleId: ruleOf(severity),
              level: severity,
              message: { text: sarifText(`${title}\n\n${body}`) },
              locations: [
                {
                  physicalLocation: {
                    artifactLocation: { uri: path.toWellFormed().split("/").map(encodeURIComponent).join("/") },
                    region: { startLine: line },
                  },
                },
              ],
              partialFingerprints: { "hermesFinding/v1": fingerprint },
            }))
          : undefined,
    },
  ],
})

/** GitLab's Code Quality report. */
export const codeQualityReport = ({ findings }: Runs): object =>
  fingerprinted(findings).map(({ path, line, severity, title, body, fingerprint }) => ({
    description: `${title}: ${body}`,
    check_name: ruleOf(severity),
    fingerprint,
    severity: GITLAB_LEVELS[severity],
    location: { path, lines: { begin: line } },
  }))

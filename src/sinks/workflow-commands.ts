// CI runners obey what a job prints. GitHub's takes a line that starts with `::`; it, Azure's and TeamCity's take
// `##[`, `##vso[` and `##teamcity[` anywhere. .NET's comparisons skip invisible characters, so none may hide a marker.

const LEADING_MARKER = /(?:^|\n)[^\n!-~]*:(?=[^\n -~]*:)/g
const INNER_MARKER = /#[^\n -~]*#(?:vso|teamcity)?(?=[^\n -~]*\[)/gi

/** Whole, printable lines with a space put into each marker. */
export const inertLines = (text: string): string => text.replace(LEADING_MARKER, "$& ").replace(INNER_MARKER, "$& ")

/** JSON that parses to the same value. No line of it can start with a colon. */
export const inertJson = (json: string): string =>
  json.includes("#") ? json.replace(INNER_MARKER, (marker) => `\\u0023${marker.slice(1)}`) : json

const tokensOf = (glob: string): Array<RegExp | "*"> =>
  (glob.match(/\[!?[^\]]+\]|[\s\S]/g) ?? []).map((token) => {
    if (token === "*") return token
    if (token === "?") return /[\s\S]/
    if (token.length === 1) return new RegExp(token.replace(/[^\w\s]/, "\\$&"), "i")
    const members = token.slice(1, -1).replace(/[\\^[]/g, "\\$&")
    const ordered = members.replace(/(.)-(.)/g, (range, from: string, to: string) => (from <= to ? range : ""))
    return new RegExp(`[${ordered.replace(/^!/, "^")}]`, "i")
  })

/**
 * Case-insensitive `fnmatch`, as upstream's config uses it: `*` crosses slashes. Matched by hand because a regular
 * expression with several stars takes polynomial time on a long command.
 */
export const matchesGlob = (glob: string, text: string): boolean => {
  const tokens = tokensOf(glob)
  let next = 0
  let star: { readonly token: number; at: number } | undefined
  for (let at = 0; at < text.length; ) {
    const token = tokens[next]
    if (token === "*") star = { token: ++next, at }
    else if (token?.test(text.charAt(at))) [next, at] = [next + 1, at + 1]
    else if (star) [next, at] = [star.token, ++star.at]
    else return false
  }
  return tokens.slice(next).every((token) => token === "*")
}

type Token = "*" | ((char: string) => boolean)

const tokenOf = (text: string): Token => {
  if (text === "*") return text
  if (text.length === 1) return (char) => text === "?" || char === text
  const isNegated = text[1] === "!"
  const ranges = text.slice(isNegated ? 2 : 1, -1).match(/.-.|./gs) ?? []
  return (char) => ranges.some((range) => range.charAt(0) <= char && char <= range.slice(-1)) !== isNegated
}

/**
 * Case-insensitive `fnmatch`, as upstream's config uses it: `*` crosses slashes. Matched by hand because a regular
 * expression with several stars takes polynomial time on a long command.
 */
export const matchesGlob = (glob: string, given: string): boolean => {
  const tokens = (glob.toLowerCase().match(/\[!?[^\]]+\]|./gs) ?? []).map(tokenOf)
  const text = given.toLowerCase()
  let next = 0
  let star: { readonly token: number; at: number } | undefined
  for (let at = 0; at < text.length; ) {
    const token = tokens[next]
    if (token === "*") star = { token: ++next, at }
    else if (token?.(text.charAt(at))) [next, at] = [next + 1, at + 1]
    else if (star) [next, at] = [star.token, ++star.at]
    else return false
  }
  return tokens.slice(next).every((token) => token === "*")
}

const PIECE = /'([^']*)'|"((?:[^"\\]|\\.)*)"|\\(.)|([^\s'"\\]+)|(\s+)|./gs

/** Splits a command as Python's `shlex` does for upstream: quotes and backslashes count, and nothing else of a shell. */
export const splitWords = (command: string): Array<string> | undefined => {
  const words: Array<string> = []
  let isInWord = false
  for (const [, single, double, escaped, bare, space] of command.matchAll(PIECE)) {
    const piece = single ?? double?.replace(/\\(["\\])/g, "$1") ?? escaped ?? bare
    if (piece === undefined && space === undefined) return undefined
    if (piece !== undefined) words.push((isInWord ? words.pop() : "") + piece)
    isInWord = piece !== undefined
  }
  return words
}

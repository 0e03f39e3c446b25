/** Where the object or array that opens at `start` ends, judged by its brackets alone. `undefined` if it never does. */
export const jsonEnd = (text: string, start: number): number | undefined => {
  let [depth, isInString] = [0, false]
  for (let at = start; at < text.length; at++) {
    const char = text[at]
    if (char === '"') isInString = !isInString
    else if (isInString) at += char === "\\" ? 1 : 0
    else if (char === "{" || char === "[") depth++
    else if ((char === "}" || char === "]") && --depth === 0) return at + 1
  }
  return undefined
}

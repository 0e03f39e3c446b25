/** For ids and file names, which must differ but need not be secret. */
export const randomHex = (digits: number): string =>
  Array.from({ length: digits }, () => Math.floor(Math.random() * 16).toString(16)).join("")

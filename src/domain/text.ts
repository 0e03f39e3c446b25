import { stripVTControlCharacters } from "node:util"

export const isHighSurrogate = (unit: number): boolean => unit >= 0xd800 && unit <= 0xdbff

export const countCodePoints = (text: string): number =>
  text.length - (text.match(/[\ud800-\udbff][\udc00-\udfff]/g)?.length ?? 0)

const SURROGATE = /[\ud800-\udfff]/

export const firstCodePoints = (text: string, count: number): string => {
  const units = text.slice(0, Math.max(0, count))
  if (!SURROGATE.test(units)) return units
  let end = 0
  for (let taken = 0; taken < count && end < text.length; taken++) end += isHighSurrogate(text.charCodeAt(end)) ? 2 : 1
  return text.slice(0, end)
}

export const lastCodePoints = (text: string, count: number): string => {
  const units = text.slice(Math.max(0, text.length - count))
  if (!SURROGATE.test(units)) return units
  let start = text.length
  for (let taken = 0; taken < count && start > 0; taken++) start -= isHighSurrogate(text.charCodeAt(start - 2)) ? 2 : 1
  return text.slice(start)
}

/** At most `limit` code points, the marker included: the head and the tail of a text that is longer. */
export const clip = (text: string, limit: number, marker = "\n[…]\n"): string => {
  if (text.length <= limit || firstCodePoints(text, limit).length === text.length) return text
  const room = Math.max(0, limit - marker.length)
  return firstCodePoints(text, Math.ceil(room / 2)) + marker + lastCodePoints(text, Math.floor(room / 2))
}

/** Text that a terminal shows and does not obey: no escape sequence, control character or direction override. */
export const printable = (text: string): string =>
  /[^\n\t -~]/.test(text)
    ? stripVTControlCharacters(text).replace(/[^\P{Cc}\n\t]|[\u202a-\u202e\u2066-\u2069]/gu, "")
    : text

/** A printable single line of at most `width` code points. */
export const oneLine = (text: string, width: number): string => {
  const line = printable(firstCodePoints(text.trim(), width * 8)).replace(/\s+/g, " ")
  return countCodePoints(line) <= width ? line : `${firstCodePoints(line, width - 1)}…`
}

const STRICT_UTF8 = new TextDecoder("utf-8", { fatal: true })

/** UTF-8 without its BOM. Throws on any other encoding, for input where a misread character matters. */
export const decodeUtf8 = (bytes: Uint8Array): string => STRICT_UTF8.decode(bytes)

export const isBinary = (bytes: Uint8Array): boolean => bytes.subarray(0, 8192).includes(0)

export const withUnixLines = (text: string): string => text.replace(/\r\n?/g, "\n")

export const plural = (count: number, noun: string): string =>
  `${String(count).replace(/\B(?=(\d{3})+$)/g, ",")} ${noun}${count === 1 ? "" : "s"}`

export const formatDuration = (ms: number): string => {
  if (ms < 1000) return `${Math.round(ms)} ms`
  const seconds = Math.round(ms / 1000)
  return seconds < 60 ? `${(ms / 1000).toFixed(1)} s` : `${Math.floor(seconds / 60)} min ${seconds % 60} s`
}

import * as fs from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { expect, onTestFinished, test } from "vitest"
import { BackgroundLog } from "../../src/backend/background-log.ts"
import { onScreen, TerminalText } from "../../src/backend/screen.ts"
import { makeMasker } from "../../src/config/mask.ts"
import { LIMITS } from "../../src/domain/limits.ts"
import { FileDecoder } from "../../src/tools/encoding.ts"
import { imageFor } from "../../src/tools/images.ts"
import { cuts, forAll, splitAt, textOf } from "../support/properties.ts"

test.each([
  ["\x1b[1;31ma\x1b(B\x1b[m\n", "a\n"],
  ["\x1b]0;a title\x07\x1b]8;;http://x\x1b\\link\x1b]8;;\x1b\\", "link"],
  ["1%\r2%\r\nb\r\n", "2%\r\nb\r\n"],
  ["a\x1b[2K\x1b[1Gb\n", "b\n"],
  ["wait |\b/\bok", "wait ok"],
])("%j shows as %j", (output, shown) => expect(onScreen(output)).toBe(shown))

const inPieces = (pieces) => {
  const text = new TerminalText()
  return pieces.map((piece) => text.push(piece)).join("") + text.end()
}

test("what a command shows does not depend on how its output is cut", () =>
  forAll([textOf(["a", "b", "\r", "\n", "\b", "\x1b[3m", "\x1b]0;t\x07"]), cuts], (output, places) =>
    expect(inPieces(splitAt(output, places))).toBe(onScreen(output)),
  ))

test("a line too long to hold loses only what was overwritten", () => {
  expect(inPieces([...Array(50).fill("\r1%".repeat(9000)), "\rdone"])).toBe("done")
  expect(inPieces([`${"a".repeat(99_000)}\x1b[3`, "1mb"])).toBe(`${"a".repeat(99_000)}b`)
})

test("a file is decoded alike wherever its chunks end", () =>
  forAll([textOf(["a", "\n", "é", "ü "]), cuts], (text, places) => {
    for (const encoding of ["utf8", "latin1"]) {
      const decoder = new FileDecoder()
      const pieces = splitAt(Buffer.from(text, encoding), places).map((chunk) => decoder.push(chunk))
      expect(pieces.join("") + decoder.push(Buffer.alloc(0), true)).toBe(text)
    }
  }))

test("a model that can't see gets no image", () => {
  const gif = Buffer.from("GIF89a")
  expect(imageFor(gif, true).right.mediaType).toBe("image/gif")
  expect(imageFor(gif, false).left).toContain("takes no images")
})

test("a background log keeps its start and its end, within the limit", () => {
  const folder = fs.mkdtempSync(join(tmpdir(), "hermes-test-"))
  onTestFinished(() => fs.rmSync(folder, { recursive: true }))
  const log = new BackgroundLog(makeMasker([{ name: "KEY", value: "a-secret-value" }]), join(folder, "log"))
  for (const piece of ["first\n", ...Array(300).fill("x".repeat(65_536)), "last a-sec", "ret-value"])
    log.write(Buffer.from(piece))
  log.note("[exit 1]")
  const text = fs.readFileSync(log.path, "utf8")
  expect(text.length).toBeLessThan(LIMITS.storedOutputBytes)
  expect(text.replace(/x{9,}/g, "x")).toBe(
    "first\nx\n[… the middle of this log was dropped …]\nxlast [masked:KEY]\n[exit 1]\n",
  )
})

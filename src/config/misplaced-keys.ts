import { isRecord } from "effect/Predicate"
import { isOurKey, keysIn, unusedKeys } from "./keys.ts"
import type { Tree } from "./tree.ts"
import { leavesOf } from "./tree.ts"
import type { Path } from "./yaml.ts"

const asOurs = (key: string): string =>
  /^[a-z_]*$/.test(key)
    ? key
    : key
        .normalize("NFKC")
        .replace(/([a-z])([A-Z])/g, "$1_$2")
        .replace(/^[\s-]+|[\s:]+$/g, "")
        .toLowerCase()
        .replace(/[- ]/g, "_")

/** Whether at most one letter is missing, added, wrong or out of place, or the name is the flag's. */
const isSlipFor = (written: string, name: string): boolean => {
  if (written[0] !== name[0] && written.at(-1) !== name.at(-1)) return false
  if (Math.abs(written.length - name.length) > 1) return name === `${written}_seconds`
  let same = 0
  while (same < name.length && written[same] === name[same]) same++
  const agree = (skipWritten: number, skipName: number): boolean =>
    written.length - skipWritten === name.length - skipName && written.endsWith(name.slice(same + skipName))
  const isSwapped = written[same] === name[same + 1] && written[same + 1] === name[same] && agree(2, 2)
  return agree(1, 1) || agree(1, 0) || agree(0, 1) || isSwapped
}

/** Whether a value at `written`, of which the first `known` keys are ours, was meant for the key at `parts`. */
const isMeantFor = (parts: Path, written: Path, known: number, value: unknown): boolean => {
  const name = parts.at(-1) ?? ""
  const isMode = name === "mode" && (value === "read-only" || value === "workspace-write")
  // This settles nearly all of the hundreds of keys in a config of upstream's.
  if (!isMode && !isSlipFor(written.at(-1) ?? "", name)) return false
  if (parts.length === written.length && parts.every((part, at) => isSlipFor(written[at] ?? "", part))) return true
  if (parts.length > 1 && parts.every((part, at) => part === written.at(at - parts.length))) return true
  const isOutOfItsSection = written.length === known + 1 && known < 2 && written.at(-1) === name
  // `mode`, `enabled` and `backend` are names in many sections.
  if (name !== "mode") return isOutOfItsSection && name !== "enabled" && name !== "backend"
  return isMode && (isOutOfItsSection || written.some((part) => isSlipFor(part, "sandbox")))
}

/** Says which unused key is one of ours in another spelling, or one of `safeguards` in the wrong place. */
export const misplacedKey = (tree: Tree, safeguards: ReadonlyArray<Path>): string | undefined => {
  for (const path of unusedKeys(tree)) {
    const [section, written = ""] = [path.slice(0, -1), path.at(-1)]
    if (/^[\s\u200b]/.test(written))
      return `"${written.trim()}" is indented with a no-break or other odd space. Use plain spaces.`
    const meant = [...section, ...asOurs(written).split(".")]
    if (isOurKey(meant))
      return written.includes(".")
        ? `write "${written}" as nested keys: ${meant.join(": { ")}: …${" }".repeat(meant.length - 1)}.`
        : `write "${path.join(".")}" as ${meant.join(".")}.`
    const branch = path.reduce((value: unknown, key) => (isRecord(value) ? value[key] : undefined), tree)
    for (const [leaf, value] of leavesOf(branch, path)) {
      const spelled = leaf.map(asOurs)
      const key = value ? safeguards.find((each) => isMeantFor(each, spelled, section.length, value)) : undefined
      if (key) return `${leaf.join(".")} is not a key. For ${key.join(".")}, check its spelling and its indentation.`
    }
    if (section.join() === "sandbox") return `${path.join(".")} is not a key. There are: ${keysIn(section).join(", ")}.`
  }
  return undefined
}

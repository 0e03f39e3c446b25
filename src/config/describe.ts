import { normalize, unusedKeys } from "./decode.ts"
import type { Settings } from "./settings.ts"
import { configPath } from "./settings.ts"

/** Where the settings come from, a line each, for `doctor`. */
export const describeSettings = ({ file, config, home }: Settings): Array<string> => {
  const unused = unusedKeys(normalize(file), config)
  const found = Object.keys(file).length > 0 ? configPath(home) : `nothing is read from ${configPath(home)}`
  return [unused.length ? `${found}; keys that are not used: ${unused.join(", ")}` : found]
}

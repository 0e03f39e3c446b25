import { relative, resolve } from "node:path"
import picomatch from "picomatch"

/**
 * Tells the paths from `root` that a `--protect` glob names. A glob is from the working folder; one that names a folder
 * takes in what it holds, and one without a slash matches at any depth.
 */
export const protectedBy = (glob: string, root: string, cwd: string): ((path: string) => boolean) => {
  const own = relative(cwd, resolve(cwd, glob)) || "**"
  const places = /\/./.test(glob) ? [own] : [own, `**/${own}`]
  const matches = picomatch(
    places.flatMap((place) => [place, `${place}/**`]),
    { dot: true, nonegate: true },
  )
  return (path) => {
    const name = relative(cwd, resolve(root, path))
    return name === own || name.startsWith(`${own}/`) || matches(name)
  }
}

// `npm install --global git+URL` runs this without the development dependencies that the build needs.
import { execFileSync } from "node:child_process"
import { existsSync } from "node:fs"

if (!existsSync("node_modules/rolldown")) {
  const flags = ["--global=false", "--include=dev", "--ignore-scripts", "--no-audit", "--no-fund", "--prefix", "."]
  execFileSync("npm", ["ci", ...flags], { stdio: ["ignore", 2, 2] })
}
await import("./build.mjs")

import { homedir } from "node:os"
import { join } from "node:path"
import { listFolder } from "../config/files.ts"
import type { Home } from "../config/home.ts"

const IN_USER_HOME = [
  ".ssh",
  ".gnupg",
  ".aws",
  ".azure",
  ".kube",
  ".netrc",
  ".npmrc",
  ".pypirc",
  ".pgpass",
  ".git-credentials",
  ".vault-token",
  ".docker/config.json",
  ".cargo/credentials.toml",
  ".config/gh",
  ".config/gcloud",
  ".config/git/credentials",
  ".claude/.credentials.json",
  ".codex/auth.json",
]

/** `config.yaml` can hold an `api_key`, and holds the policy itself. */
const IN_HERMES_HOME = [".env", "auth.json", "config.yaml", "mcp-tokens"]

/** The files and folders that the policy keeps from file tools, and that the sandbox hides. */
export const credentialFiles = (home: Home): Array<string> => {
  const profiles = listFolder(join(home.root, "profiles")).map((name) => join(home.root, "profiles", name))
  const homes = new Set([home.root, ...profiles, join(homedir(), ".hermes")])
  return [
    ...IN_USER_HOME.map((name) => join(homedir(), name)),
    ...[...homes].flatMap((folder) => IN_HERMES_HOME.map((name) => join(folder, name))),
  ]
}

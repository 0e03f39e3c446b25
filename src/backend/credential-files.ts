import { join } from "node:path"
import { listFolder } from "../host/files.ts"
import type { Home } from "../host/home.ts"
import type { HostService } from "../host/host.ts"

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
  ".config/gh",
  ".config/gcloud",
  ".config/git/credentials",
  ".claude/.credentials.json",
  ".codex/auth.json",
]

const IN_CARGO_HOME = ["credentials.toml", "credentials"]

/** `config.yaml` can hold an `api_key`, and holds the policy itself. */
const IN_HERMES_HOME = [".env", "auth.json", "config.yaml", "mcp-tokens"]

/** The files and folders that the policy keeps from file tools, and that the sandbox hides. */
export const credentialFiles = (home: Home, { userHome, env }: HostService): Array<string> => {
  const profiles = listFolder(join(home.root, "profiles")).map((name) => join(home.root, "profiles", name))
  const homes = new Set([home.root, ...profiles, join(userHome, ".hermes")])
  const cargoHomes = new Set([join(userHome, ".cargo"), ...(env.CARGO_HOME ? [env.CARGO_HOME] : [])])
  return [
    ...[...cargoHomes].flatMap((folder) => IN_CARGO_HOME.map((name) => join(folder, name))),
    ...IN_USER_HOME.map((name) => join(userHome, name)),
    ...[...homes].flatMap((folder) => IN_HERMES_HOME.map((name) => join(folder, name))),
  ]
}

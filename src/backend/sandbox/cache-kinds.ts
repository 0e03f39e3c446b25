import * as fs from "node:fs"
import { delimiter, isAbsolute, join } from "node:path"
import { attempt } from "../../host/attempt.ts"
import type { Env } from "../../host/host.ts"
import { homeInPasswd } from "../../host/host.ts"
import type { MirrorRules } from "./mirror.ts"

/** A folder in which a user's tools keep what they download or build. */
export interface CacheKind extends Omit<MirrorRules, "limit" | "beyondLimit"> {
  readonly name: string
  /** Where the user's own is, or would be. */
  readonly path: string
  /** What sends the tools to another folder. */
  readonly redirect: (folder: string) => Env
  /** Files that show a project to depend on this cache, which is then mirrored further. */
  readonly manifests?: ReadonlyArray<string>
  /** Whether all that it holds would be downloaded again, given a network. */
  readonly isRefetched?: boolean
}

/** Some are there only if the user has named a place for them. */
type Candidate = Omit<CacheKind, "path"> & { readonly path: string | undefined }

/** Compilers' caches and the like, which are rewritten all over and hold no dependency. */
const BUILT =
  /^(go-build|golangci-lint|staticcheck|gopls|s?ccache|uv|bazel|zig|deno|pre-commit|node-compile-cache|thumbnails|mozilla|google-chrome|chromium|JetBrains)$/

const settingIn = (path: string, pattern: RegExp): string | undefined =>
  attempt(() => fs.readFileSync(path, "utf8").replace(/<!--.*?-->/gs, ""))?.match(pattern)?.[1]

const goCaches = (env: Env, home: string): Array<Candidate> => {
  const file = env.GOENV || join(env.XDG_CONFIG_HOME || join(home, ".config"), "go/env")
  const setting = (name: string): string | undefined => env[name] || settingIn(file, new RegExp(`^${name}=(.+)`, "m"))
  const modules = {
    manifests: ["go.mod", "go.work"],
    whole: /[^/]@[^/]+$/,
    archiveOf: (folder: string) => folder.replace(/^(mod\/)?(.+)@(.+)$/, "$1cache/download/$2/@v/$3.zip"),
    skipped: /(^|\/)cache\/vcs$/,
    isRefetched: true,
  }
  const gopath = setting("GOPATH")?.split(delimiter)[0] || join(home, "go")
  const [modcache, built] = [setting("GOMODCACHE"), setting("GOCACHE")]
  return [
    // Go looks for `mod` and `sumdb` in a folder of this name.
    { ...modules, name: "pkg", path: join(gopath, "pkg"), redirect: (folder) => ({ GOPATH: join(folder, "..") }) },
    { ...modules, name: "go-mod", path: modcache, redirect: (GOMODCACHE) => ({ GOMODCACHE }) },
    { name: "go-build", path: built, skipped: /./, redirect: (GOCACHE) => ({ GOCACHE }) },
  ]
}

const mavenCaches = (env: Env, home: string): Array<Candidate> => {
  const property = (name: string): string | undefined => env.MAVEN_OPTS?.match(new RegExp(`-D${name}=(\\S+)`))?.[1]
  // Java takes no notice of HOME.
  const javaHome = property("user.home") ?? homeInPasswd() ?? home
  const path = join(javaHome, ".m2")
  const chosen =
    property("maven.repo.local") ??
    settingIn(join(path, "settings.xml"), /<localRepository>\s*([^<]*[^<\s])/)?.replace(/\$\{user\.home\}/, javaHome)
  const useRepository = (folder: string): Env => ({
    MAVEN_OPTS: `${env.MAVEN_OPTS ?? ""} -Dmaven.repo.local=${folder}`,
  })
  const artifacts = {
    manifests: ["pom.xml"],
    whole: /^wrapper\/dists\/[^/]+\/[^/]+$/,
    skipped: /\.(sha1|md5|lastUpdated)$/,
    isRefetched: true,
    // `mvn install` writes over what it installed before.
    isRewritten: (file: string) => fs.existsSync(join(file, "../../maven-metadata-local.xml")),
  }
  const redirect = (folder: string): Env => ({ ...useRepository(join(folder, "repository")), MAVEN_USER_HOME: folder })
  return [
    { ...artifacts, name: "maven", path, redirect },
    { ...artifacts, name: "maven-repository", path: chosen, redirect: useRepository },
  ]
}

const isComplete = (kind: Candidate): kind is CacheKind => kind.path !== undefined && isAbsolute(kind.path)

export const cacheKinds = (env: Env, home: string): Array<CacheKind> => {
  const npm = env.npm_config_cache || env.NPM_CONFIG_CACHE || settingIn(join(home, ".npmrc"), /^cache\s*=\s*(\S.*)/m)
  const kinds: Array<Candidate> = [
    {
      name: "xdg",
      path: env.XDG_CACHE_HOME || join(home, ".cache"),
      skipped: BUILT,
      whole: /^(ms-playwright|Cypress|puppeteer|pypoetry\/virtualenvs|huggingface\/hub)\/[^/]+$/,
      redirect: (XDG_CACHE_HOME) => ({ XDG_CACHE_HOME }),
    },
    {
      name: "npm",
      manifests: ["package.json"],
      path: npm?.replace(/^~/, home) || join(home, ".npm"),
      skipped: /^(_logs|_cacache\/tmp|_update-notifier-last-checked)$/,
      whole: /^_npx\/[^/]+\/node_modules$/,
      isRefetched: true,
      redirect: (folder) => ({ npm_config_cache: folder, NPM_CONFIG_CACHE: undefined }),
    },
    {
      name: "cargo",
      path: env.CARGO_HOME || join(home, ".cargo"),
      manifests: ["Cargo.toml"],
      skipped: /^(credentials|\.global-cache|\.package-cache)/,
      whole: /^(bin|(registry\/src|git\/checkouts)\/[^/]+\/[^/]+)$/,
      archiveOf: (folder) => folder.replace(/^registry\/src\/(.+)/, "registry/cache/$1.crate"),
      isRefetched: true,
      redirect: (CARGO_HOME) => ({ CARGO_HOME }),
    },
    { name: "pip", path: env.PIP_CACHE_DIR, redirect: (PIP_CACHE_DIR) => ({ PIP_CACHE_DIR }) },
    ...goCaches(env, home),
    ...mavenCaches(env, home),
  ]
  return kinds.filter(isComplete)
}

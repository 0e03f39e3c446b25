const TEST_FOLDER =
  /(^|\/)((unit|integration|e2e|android)?[-_]?tests?|specs?|e2e|cypress|testdata|test[-_](data|fixtures)|__(tests|snapshots|image_snapshots|mocks|fixtures)__|[^/]+\.tests?)\//i

const TEST_NAMES = [
  /[._-](tests?|spec|cy|test-d|unittest|tftest)\.(?!(md|txt|ya?ml|json)$)[a-z]+$/i,
  /^(tests?|run[-_]?tests?)([-_.].*)?\.(py|[cm]?[jt]sx?|rb|rs|go|c|cc|cpp|sh|bash|lua|pl|php|r|jl|zig|exs)$/i,
  /(Tests?|Spec|[a-z\d]IT)\.(java|kt|scala|groovy|cs|fs|swift|php|hs)$/,
  /\.(t|bats|feature|snap|ambr|golden)$/,
  // The runners' configs.
  /^(jest|vitest|playwright|cypress|ava|karma|wdio|web-test-runner)\.([\w-]+\.)*(config|conf|setup|workspace)\./,
  /^(\.(mocha|nyc|c8|tap|coverage)rc(\.\w+)?|\.rspec|\.?pytest\.(ini|toml)|tox\.(ini|toml)|noxfile\.py|conftest\.py)$/,
  /^(phpunit(\.dist)?\.xml(\.dist)?|nextest\.toml|testng\.xml|junit-platform\.properties|setupTests\.[jt]sx?)$/,
]

/** Files of which only a part belongs to the tests. */
const SHARED_NAME = /^(package\.json|pyproject\.toml|setup\.cfg)$/

const DEPENDENCY = /(^|\/)(node_modules|site-packages|__pycache__)\//

const nameOf = (path: string): string => path.slice(path.lastIndexOf("/") + 1)

/** Whether a path from the repository's root has one of the usual names of tests, their snapshots or their runners' configs. */
export const isTestFile = (path: string): boolean =>
  !DEPENDENCY.test(path) && (TEST_FOLDER.test(path) || TEST_NAMES.some((pattern) => pattern.test(nameOf(path))))

export const holdsTestSettings = (path: string): boolean => !DEPENDENCY.test(path) && SHARED_NAME.test(nameOf(path))

/** The scripts that the checks name, such as `./check.sh`. Any other file that they name may be the one to mend. */
export const checkScriptsIn = (commands: ReadonlyArray<string>): Array<string> =>
  commands
    .flatMap((command) => command.split(/[\s;&|()<>'"]+/))
    .filter((word) =>
      /^(run[-_]?)?(checks?|verify|tests?|lint|ci)([-_]\w+)?(\.(sh|bash|py|[cm]?[jt]s|rb|pl))?$/.test(nameOf(word)),
    )

import { expect, test } from "vitest"
import { judgeCommand } from "../../src/tools/policy/rules.ts"
import { forAll, textOf } from "../support/properties.ts"

// Pure: no command here is ever run.

const surroundings = {
  cwd: "/home/u/app",
  gitRoot: "/home/u/app",
  userHome: "/home/u",
  hermesHome: "/home/u/.hermes",
  tempFolders: ["/tmp"],
  worktree: undefined,
  env: { HOME: "/home/u", TMPDIR: "/tmp", OUT: "dist" },
  realPath: (path) => path.replace("/app/link", "/elsewhere"),
}

const verdictFor = (command, changes = {}, deny = []) => {
  const place = { ...surroundings, ...changes }
  return judgeCommand(command, place.cwd, { deny, allow: [], appliesDefaults: true }, place)[0]
}

const ruleFor = (command, changes = {}, deny = []) => verdictFor(command, changes, deny)?.rule

const linesOf = (text) => text.trim().split(/\n\s*/)

const EVERYDAY = [
  ...linesOf(`
    npm ci
    npm test -- --watch=false
    npm run build && npm run lint
    npx tsc --noEmit
    pnpm install --frozen-lockfile
    yarn cache clean
    node -e "console.log('rm -rf /')"
    python -m pytest -x -q
    python3 -c 'import shutil; print(shutil.rmtree)'
    pip install --force-reinstall -r requirements.txt
    python -m venv .venv && . .venv/bin/activate
    uv run ruff check --fix .
    cargo clean && cargo test --all
    go test ./... 2>&1 | tail -50
    go clean -testcache
    make -j8 clean all
    cmake -S . -B build && cmake --build build
    mvn -q clean verify
    ./gradlew clean test
    dotnet restore
    bundle exec rspec
    docker build --force-rm -t app .
    docker rm -f app
    docker run --rm -v "$PWD:/src" app rm -rf /cache
    sudo apt-get install -y jq
    rm -rf node_modules
    rm -rf node_modules/.cache dist build
    rm -rf ./build/*
    rm -rf *
    rm -rf *.egg-info .pytest_cache
    rm -rf {dist,coverage}
    rm -rf "$OUT"
    rm -rf "$PWD/out" $(pwd)/out2
    rm -rf /home/u/app/target
    rm -rf ~/app/target
    rm -rf .github/old .gitignore.d
    rm -rf /tmp/scratch "$TMPDIR/x" /tmp/test-*
    rm -rf -- -weird
    rm -rf link
    rm -f .git/index.lock
    rm ~/notes.txt
    rm -rf "$UNSET"
    d=$(mktemp -d); cp a "$d"; rm -rf "$d"/*
    dir=build; rm -rf $dir/
    source env.sh; rm -rf $BUILD/out
    for d in a b; do rm -rf "$d/out"; done
    ls | while read d; do rm -rf "$d/out"; done
    cd src && rm -rf ../dist
    cd /tmp && rm -rf work
    (cd /etc && ls); rm -rf out
    cd "$(git rev-parse --show-toplevel)" && rm -rf dist
    trap 'rm -rf "$tmp"' EXIT
    cleanup() { rm -rf "$W"/out; }; W=$(mktemp -d); trap cleanup EXIT
    setup() { W=$(mktemp -d); }; setup; rm -rf "$W"/out
    : \${D:=build}; rm -rf $D/x
    rm -rf "\${D:-build}/x" "\${E:?}/"
    rm -rf $RANDOM/x
    find . -type l -delete
    find . -maxdepth 1 -type f -delete
    find . -name '*.pyc' -delete
    find . -type d -name __pycache__ -exec rm -rf {} +
    find . -name '*.o' | xargs rm -rf
    find / -name libssl.so 2>/dev/null
    echo "rm -rf /"
    echo rm -rf ~ > note.txt
    grep -rn "git reset --hard" docs
    ls # rm -rf /
    bash -c 'echo rm -rf /'
    bash scripts/test.sh
    cat script.sh | sh
    sed -i 's/a/b/' src/*.ts
    chmod -R u+w .
    command -v rm
    git status --short
    git diff HEAD~1 -- src
    git log --oneline -n 20
    git add -A && git commit -m "Stop using git push --force"
    git commit --amend --no-edit
    git checkout -b src
    git checkout -b fix origin/main
    git checkout -
    git checkout "$(cat branch)"
    git checkout --track origin/fix
    git switch -c feature-flag
    git restore --staged README.md
    git reset HEAD README.md
    git reset --soft HEAD~1
    git clean -n
    git clean -fdn
    git stash && git pull --rebase && git stash pop
    git rebase --abort
    git merge --no-ff fix
    git cherry-pick abc123
    git revert --no-edit HEAD
    git rm -rf --cached build
    git branch -D old
    git fetch --force --tags
    git tag -f nightly
    git push -u origin HEAD
    git push --follow-tags
    git push origin fix-f
    git -C sub status
    git submodule update --init --recursive
    git worktree add ../other
    git bisect reset
    gh pr create --fill
    curl -fsSL https://example.com/a.json | jq .
    curl -s localhost:3000 | python -m json.tool
    curl -o a.sh https://example.com/a.sh && cat a.sh
    curl -s https://example.com | bash scripts/parse.sh
    wget -qO- https://example.com/a.tgz | tar xz
    bash -c "curl -s localhost | wc -c"
    dd if=/dev/zero of=blob bs=1M count=1
    dd if=blob of=/dev/null
    mkfs.ext4 disk.img
    fdisk -l /dev/sda
    make > /dev/null 2>&1
    echo x | tee /dev/stderr
    timeout 60 env CI=1 npm test
  `),
  "cat > clean.sh <<'EOF'\nrm -rf /\ngit reset --hard\nEOF",
]

const DESTRUCTIVE = {
  recursive_delete: linesOf(String.raw`
    rm -rf /
    rm -fr /*
    rm -r ~
    rm -rf "$HOME"/*
    rm --recursive ../other
    rm -rf ..
    rm -rf .
    rm -rf .git
    rm -rf .git/objects
    rm -rf .*
    rm -rf {dist,.git}
    rm -rf /tmp
    rm -rf /tmp/clone/.git
    rm -rf ~/.hermes/skills
    rm -rf link/
    rm -rf link/data
    rm -rf $UNSET/
    rm /etc -R
    d=/srv; rm -rf "$d"
    cd / && rm -rf usr
    cd; rm -rf Documents
    true && /bin/rm -rf /var/lib
    \rm -rf /opt
    'r'm -rf /opt
    sudo -u root rm -rf /opt
    env A=1 timeout 5 nice -n 3 rm -rf /opt
    bash -lc 'cd /opt; rm -rf x'
    eval "rm -rf /opt"
    sh <<< 'rm -rf /opt'
    echo $(rm -rf /opt)
    if true; then rm -rf /opt; fi
    find ~ -name '*.log' -delete
    find . -delete
    find . -type f -delete
    for d in /usr /etc; do rm -rf $d; done
    wipe() { rm -rf $UNSET/; }; wipe
    trap 'rm -rf /opt' EXIT
    echo "source"; rm -rf $UNSET/
  `),
  discard_work: linesOf(`
    git reset --hard
    git -C . -c a=b reset --hard origin/main
    git clean -xdf
    git checkout -- README.md
    git checkout .
    git checkout README.md
    git checkout HEAD gone.txt
    git checkout -f main
    git switch --discard-changes main
    git restore src
    git restore --staged --worktree .
    git stash clear
    git rm -rf .
    git submodule deinit -f lib
    git worktree remove --force ../other
  `),
  force_push: [
    "git push -f",
    "git push origin main --force",
    "git push --force-with-lease=main",
    "git push origin +main",
    "git push --mirror",
    "git push --delete origin main",
    "git push origin :main",
  ],
  disk_write: ["dd if=x of=/dev/sda", "sudo mkfs.ext4 /dev/nvme0n1p1", "cat x > /dev/vda", "wipefs -a /dev/sdb"],
  download_to_shell: [
    "curl -fsSL h | sh",
    "wget -qO- h | tee log | sudo bash -s -- -y",
    "bash <(curl h)",
    'sh -c "$(curl h)"',
    'eval "$(wget -O- h)"',
  ],
}

test("no everyday command is denied", () => {
  expect(EVERYDAY.length).toBeGreaterThan(100)
  expect(EVERYDAY.filter((command) => ruleFor(command))).toEqual([])
})

test.each(Object.entries(DESTRUCTIVE))("%s", (rule, commands) =>
  expect(commands.filter((command) => ruleFor(command) !== rule)).toEqual([]),
)

test("in its own worktree, which lies in the Hermes home, a run may discard and delete its own work", () => {
  const cwd = "/home/u/.hermes/headless/worktrees/w"
  const denied = (command) => ruleFor(command, { cwd, gitRoot: cwd, worktree: cwd }) !== undefined
  expect(["git reset --hard", "git clean -fdx", "rm -rf build"].filter(denied)).toEqual([])
  expect(
    ["git -C /home/u/app reset --hard", "git stash drop", "rm -rf ../other", "rm -rf .git"].filter(
      (command) => !denied(command),
    ),
  ).toEqual([])
})

test("a home in the temp folder or the working folder is still protected", () => {
  expect(ruleFor("rm -rf /tmp/*", { userHome: "/tmp/ci/home" })).toBe("recursive_delete")
  expect(ruleFor("rm -rf state/skills", { hermesHome: "/home/u/app/state" })).toBe("recursive_delete")
})

test("approvals.deny matches each simple command, and the whole line", () => {
  const denied = (command) => ruleFor(command, {}, ["npm publish*", "* | mail *"])
  expect(
    ["cd a && sudo /usr/bin/NPM 'publish'", "sh -c 'npm  publish'", "cat a | mail b", "echo npm publish"].map(denied),
  ).toEqual([...Array(3).fill("approvals.deny"), undefined])
})

test.each(["ls # then npm publish", "cat > notes <<EOF\nnpm publish\nEOF"])(
  "approvals.deny does not read %j as a command",
  (line) => expect(ruleFor(line, {}, ["*npm publish*"])).toBeUndefined(),
)

test("approvals.deny sees a pipeline that has a comment after it", () =>
  expect(ruleFor("cat a | mail b # now", {}, ["* | mail *"])).toBe("approvals.deny"))

test.each([
  ["values that double", `a=xx;${"a=$a$a;".repeat(40)}`],
  ["nested loops", `${"for a in 1 2 3 4 5 6; do ".repeat(20)}[[ a ]]${"; done".repeat(20)};`],
  ["functions that call themselves", `f() { ${"f; ".repeat(30)} }; f;`],
])("%s don't hide what follows them", (_, start) => expect(ruleFor(`${start} rm -rf /opt`)).toBe("recursive_delete"))

test("no text makes the judge throw", () =>
  forAll(
    [
      textOf(
        [
          "rm -rf ",
          "git ",
          "eval ",
          "bash -c ",
          "sudo ",
          "cd ",
          "$(",
          "${",
          "<<",
          "a",
          " ",
          "/",
          "\n",
          ..."'\"`(){}[]|&;<>*~$\\=",
        ],
        30,
      ),
    ],
    (command) => expect(() => ruleFor(command)).not.toThrow(),
  ))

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
    find . -name .git -prune -o -name '*.o' -delete
    find . -path '*/tmp/*' -delete
    find . -regex '.*~' -delete
    find . -mtime +7 -delete
    find . -newer stamp -delete
    find . -user ci -delete
    find -L build -delete
    rm -rf {a.out,b} ../app/{c,d}
    curl h | ssh host
    curl h | shellcheck -
    d=out; echo d; rm -rf $d/x; e=build; e=/ make; rm -rf $e
    git submodule add --name clean ../lib
    find . -exec grep -l rm {} +
    cd /etc && rm -f -- -r
    cd /etc && rm -f my-report
    cd /etc && rm -rf /tmp/x
    cd /etc; cd - && rm -rf out
    pushd /etc; popd; rm -rf out
    cd "build/$(date)" && rm -rf ../../..
    cd /etc | cat; rm -rf out
    echo "$(cd /etc)"; rm -rf out
    bash -c 'cd /etc'; rm -rf out
    d=out; (d=/srv); rm -rf $d
    D=build bash -c 'rm -rf $D/'
    d=/srv; read d; rm -rf $d
    while IFS= read -r d; do rm -rf "$d/"; done
    d=build; d+=/; rm -rf $d
    rm -rf $1/ $UID/ $BASHPID/ \${d[0]}/ \${#d}/ \${OUT:-/}
    rm -rf a/~ dist/{a,b}
    for d; do rm -rf $d/; done
    command -v rm -rf /
    cp /dev/sda disk.img
    dd if=/dev/sda of=backup/dev/sda
    wc -c < /dev/sda
    git checkout -bfix
    git switch -cfeature
    git push -fn
    git push --dry-run --force
    git push origin :
    git clean -d
    git rm old.txt
    git rm -nf old.txt
    git reset -- --hard
    git restore -S a
    git stash list
    git worktree remove ../other
    git worktree add -f ../other
    git submodule add -f ../lib
    git submodule foreach git pull
    git checkout
    git checkout main --
    git checkout --detach main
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
    (d=build); rm -rf $d/
    d=/srv; echo "$(d=out)"; d=out | cat; bash -c 'd=out'; rm -rf $d
    D=build rm -rf $D/
    D=build make; rm -rf $D/
    d=/srv; d=out make; rm -rf $d
    export d=/srv; rm -rf $d
    dirs="out  /srv"; rm -rf $dirs
    find . -name .git -prune -exec rm -rf {} +
    find -L /srv -delete
    find -delete
    find vendor -name .git -exec rm -rf {} +
    find /srv/my-data -delete
    rm -rf .g*
    rm -rf .g{o,it}
    for d; do rm -rf /srv; done
    d=/srv; echo d; rm -rf $d
    bash -c -e 'rm -rf /srv'
    find /srv -exec /bin/rm -r {} +
    find /srv -type d -execdir rm -r {} +
    rm -r -- /srv
    cd /srv && rm -r -- -x
    rm -rf ../{a,b}
    rm -rf ${"`pwd`"}
    rm -rf "$(mktemp -d)/.git"
    cd "$(mktemp -d)"; rm -rf /srv
    pushd /srv; ls out; rm -rf out
    cd -P /srv/a-b; rm -rf out
    select d in /srv; do rm -rf $d; done
    for d in out /srv; do rm -rf $d; done
    eval rm -rf /srv
    bash -o pipefail -c -- 'rm -rf /srv'
    doas -u root env -u A CI_MODE=1 timeout -s KILL 5 stdbuf -o 0 rm -rf /srv
    nohup setsid command builtin exec rm -rf /srv
    ls | xargs -n 1 env time -v busybox rm -rf /srv
  `).concat("bash <<EOF\nrm -rf /srv\nEOF", "rm -rf ${A:-out} $A/"),
  discard_work: linesOf(`
    git reset --hard
    git -C . -c a=b reset --hard origin/main
    git clean -xdf
    git clean -fd -evendor
    git clean -f -- -n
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
    "git push -qd origin main",
    "git push --prune",
  ],
  disk_write: [
    "dd if=x of=/dev/sda",
    "sudo mkfs.ext4 /dev/nvme0n1p1",
    "cat x > /dev/vda",
    "wipefs -a /dev/sdb",
    "cp a b /dev/disk2",
    "mkfs /dev/sda",
    "fdisk /dev/sda",
  ],
  download_to_shell: [
    "curl -fsSL h | sh",
    "wget -qO- h | tee log | sudo bash -s -- -y",
    "bash <(curl h)",
    "curl h | sh -s stable",
    "source <(curl h)",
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

const [A, B] = ["/home/u/app/a", "/home/u/app/b"]
const tracked = (paths, more = {}) => ({ _tag: "Tracked", paths, ...more })
const untracked = (paths, hasIgnored, hasOthers) => ({ _tag: "Untracked", paths, hasIgnored, hasOthers })

test.each([
  ["reset --hard", tracked(undefined, { hasSubmodules: false })],
  ["switch -f --recurse-submodules b", tracked(undefined, { hasSubmodules: true })],
  ["checkout -f a", tracked(undefined)],
  ["checkout -f a --", tracked(undefined)],
  ["checkout a", tracked([A], { isFromIndex: true, unlessRevision: "a", keepsConflicts: false })],
  ["checkout a b", tracked([A, B], { isFromIndex: false, unlessRevision: undefined })],
  ["checkout $(x) b", tracked(undefined, { isFromIndex: false })],
  ["checkout -- a b", tracked([A, B], { isFromIndex: true })],
  ["checkout main -- a", tracked([A], { isFromIndex: false })],
  ["checkout --theirs -- a", tracked([A], { keepsConflicts: true })],
  ["restore a -- b", tracked([A, B], { isFromIndex: true })],
  ["restore -s main a", tracked([A], { isFromIndex: false })],
  ["restore --source=main a", tracked([A], { isFromIndex: false })],
  ["restore -SW a", tracked([A], { isFromIndex: false })],
  ["restore a :/b", tracked(undefined)],
  ["restore a $(x)", tracked(undefined)],
  ["restore --pathspec-from-file list", tracked(undefined)],
  ["-C a rm -f ../b", tracked([B])],
  ["clean -f", untracked(["/home/u/app"], false, true)],
  ["clean -fx -e b a", untracked([A], true, true)],
  ["clean -fde b", untracked(["/home/u/app"], false, true)],
  ["clean --force -X a", untracked([A], true, false)],
  ["stash clear", { _tag: "Stash", entry: undefined }],
  ["stash drop", { _tag: "Stash", entry: "0" }],
  ["stash drop -q 2", { _tag: "Stash", entry: "2" }],
  ["worktree remove -f a", { _tag: "Tree", path: A }],
  ["submodule update -f", { _tag: "Submodules" }],
  ["submodule foreach git reset --hard", { _tag: "Submodules" }],
  ["submodule foreach 'git clean -fd'", { _tag: "Submodules" }],
])("git %s puts at stake %j", (args, loss) => expect(verdictFor(`git ${args}`).discard.loss).toMatchObject(loss))

test.each([
  ["git status; ls; git reset --hard; git add .", {}],
  ["git status; git stash pop; git reset --hard", { followsChange: true }],
  ["git status; git add .; git reset --hard", { followsChange: true, followsAdd: true }],
  ["git status; git clone u a; cd a; git reset --hard", { followsChange: true, followsClone: true, cwd: A }],
  ["git -c a=b -C a --no-pager reset --hard", { cwd: A }],
  ["git --work-tree b reset --hard", { cwd: undefined }],
  ["git --git-dir=b reset --hard", { cwd: undefined }],
  ["cd $(x); cd a; git reset --hard", { cwd: undefined }],
  ["cd -; git reset --hard", { cwd: undefined }],
  ["popd; git reset --hard", { cwd: undefined }],
])("in `%s` the discard has %j", (line, facts) =>
  expect(verdictFor(line).discard).toMatchObject({
    cwd: surroundings.cwd,
    followsChange: false,
    followsAdd: false,
    followsClone: false,
    ...facts,
  }),
)

test("in its own worktree, which lies in the Hermes home, a run may discard and delete its own work", () => {
  const cwd = "/home/u/.hermes/headless/worktrees/w"
  const denied = (command) => ruleFor(command, { cwd, gitRoot: cwd, worktree: cwd }) !== undefined
  expect(["git reset --hard", "git clean -fdx", "rm -rf build"].filter(denied)).toEqual([])
  expect(
    [
      "git -C /home/u/app reset --hard",
      "git stash drop",
      "git worktree remove -f ../other",
      'cd "$(a)"; git reset --hard',
      "rm -rf ../other",
      "rm -rf .git",
    ].filter((command) => !denied(command)),
  ).toEqual([])
})

test("a home in the temp folder or the working folder is still protected", () => {
  expect(ruleFor("rm -rf /tmp/*", { userHome: "/tmp/ci/home" })).toBe("recursive_delete")
  expect(ruleFor("rm -rf skills", { cwd: "/home/u/.hermes" })).toBe("recursive_delete")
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

test.each([
  ["cat a | mail b # now", "* | mail *"],
  ["make && make install # now", "* && make install"],
  ["ls > /etc/list # now", "* > /etc/*"],
  [" cd prod; make\n", "cd prod; make"],
])("approvals.deny sees %j as it is written", (line, glob) => expect(ruleFor(line, {}, [glob])).toBe("approvals.deny"))

test.each([
  ["values that double", `a=xx;${"a=$a$a;".repeat(40)}`],
  ["nested loops", `${"for a in 1 2 3 4 5 6; do ".repeat(20)}[[ a ]]${"; done".repeat(20)};`],
  ["scripts that run themselves", `a='eval "$a"'; eval "$a"; b='sh -c "$b"'; sh -c "$b";`],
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

#!/usr/bin/env bash
# Says where the program is. For a ref with no build, that is a folder to fill, and the key of its cache.
set -euo pipefail
cd "$GITHUB_ACTION_PATH"

version=$(node --version 2>/dev/null) || version=none
if ! [[ $version =~ ^v([0-9]+)\.([0-9]+) ]] || ((BASH_REMATCH[1] * 1000 + BASH_REMATCH[2] < 20019)); then
  echo "::error::hermes needs Node 20.19 or later on the PATH, and found $version. Add actions/setup-node before this step."
  exit 1
fi

if [ -f dist/hermes.cjs ]; then
  echo "folder=$PWD" >>"$GITHUB_OUTPUT"
else
  # hashFiles() sees only the workspace, and an action is not in it.
  digest=$(find "$PWD"/{action,scripts,src,package.json,package-lock.json} -type f | LC_ALL=C sort |
    git hash-object --no-filters --stdin-paths | git hash-object --stdin)
  key="hermes-headless-$(uname -s)-$(uname -m)-$version-$digest"
  printf 'key=%s\nfolder=%s\n' "$key" "$RUNNER_TEMP/$key" >>"$GITHUB_OUTPUT"
fi

if [ "${INPUT_SANDBOX:-off}" != off ] || grep -Eq '^[[:space:]]*--sandbox(=|[[:space:]]*$)' <<<"${INPUT_ARGS:-}"; then
  # The step's environment holds the provider's key, which a package's scripts have no need of.
  env -i PATH="$PATH" RUNNER_ENVIRONMENT="${RUNNER_ENVIRONMENT:-}" bash action/bubblewrap.sh ||
    echo "::warning::bubblewrap could not be set up, so a sandboxed run will not start."
fi

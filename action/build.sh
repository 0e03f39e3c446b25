#!/usr/bin/env bash
# build.sh FOLDER [OS-CPU...]
# Builds the Action's prebuilt form in FOLDER, with ripgrep for this machine and for each other platform named.
set -euo pipefail

# The step's environment holds its secrets. The build starts again with only what it needs to reach a registry.
if [ -z "${HERMES_BARE_BUILD:-}" ]; then
  kept=(HERMES_BARE_BUILD=1)
  for name in PATH HOME TMPDIR NODE_EXTRA_CA_CERTS npm_config_registry NPM_CONFIG_REGISTRY {http,https,no}_proxy {HTTP,HTTPS,NO}_PROXY; do
    [ -z "${!name:-}" ] || kept+=("$name=${!name}")
  done
  exec env -i "${kept[@]}" bash "$0" "$@"
fi

mkdir -p "$1/node_modules"
folder=$(cd "$1" && pwd)
shift

# In a copy, since with `uses: ./` the sources are the workspace.
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$(dirname "$0")/.."
cp -R action action.yml LICENSE package.json package-lock.json scripts src tsconfig.json "$work"
cd "$work"

quietly=(--ignore-scripts --no-audit --no-fund --loglevel=error)
npm ci --include=dev "${quietly[@]}"
npm run --silent build
cp -R action action.yml LICENSE package.json dist "$folder"
cp -R node_modules/@vscode "$folder/node_modules"

for platform in "$@"; do
  npm ci --omit=dev --os="${platform%-*}" --cpu="${platform#*-}" "${quietly[@]}"
  cp -R "node_modules/@vscode/ripgrep-$platform" "$folder/node_modules/@vscode"
done

#!/usr/bin/env bash
# Ends in exec: a cancelled job signals this process alone, and hermes must get that signal to write its result.
set -euo pipefail

stream=$(mktemp "$RUNNER_TEMP/hermes-XXXXXX")
echo "stream=$stream" >>"$GITHUB_OUTPUT"

command=${INPUT_COMMAND:-chat}
if [ "$command" != chat ] && [ "$command" != review ]; then
  echo "::error::The command input must be chat or review."
  exit 2
fi

args=("$command" --format stream-json --progress)
for flag in query query-file base fail-on model provider verify output-schema fail-on-denial max-turns run-budget token-budget cost-budget sandbox; do
  variable=INPUT_$(tr 'a-z-' 'A-Z_' <<<"$flag")
  [ -z "${!variable:-}" ] || args+=("--$flag=${!variable}")
done
while IFS= read -r line; do
  line=${line%$'\r'}
  [ -z "$line" ] || args+=("$line")
done <<<"${INPUT_ARGS:-}"

cd "${INPUT_WORKING_DIRECTORY:-.}"
exec node "${HERMES_FOLDER:-$GITHUB_ACTION_PATH}/dist/hermes.cjs" "${args[@]}" >"$stream"

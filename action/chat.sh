#!/usr/bin/env bash
# Ends in exec: a cancelled job signals this process alone, and hermes must get that signal to write its result.
set -euo pipefail

stream=$(mktemp "$RUNNER_TEMP/hermes-XXXXXX")
echo "stream=$stream" >>"$GITHUB_OUTPUT"

args=(chat --format stream-json)
for flag in query query-file model provider verify output-schema max-turns run-budget token-budget cost-budget sandbox; do
  variable=INPUT_$(tr 'a-z-' 'A-Z_' <<<"$flag")
  [ -z "${!variable:-}" ] || args+=("--$flag=${!variable}")
done
[ -z "${INPUT_FAIL_ON_DENIAL:-}" ] || args+=("--fail-on-denial=$INPUT_FAIL_ON_DENIAL")
while IFS= read -r line; do
  [ -z "$line" ] || args+=("$line")
done <<<"${INPUT_ARGS:-}"

cd "${INPUT_WORKING_DIRECTORY:-.}"
# The runner obeys "::command::" lines in a step's output, and stderr can quote the model.
exec "$GITHUB_ACTION_PATH/dist/hermes.cjs" "${args[@]}" >"$stream" 2>"$stream.err"

name: hermes-headless
description: Run one turn of a coding agent. The step fails when the run does.

inputs:
  query:
    description: The task. Give this or query-file.
  query-file:
    description: A file that holds the task.
  model:
    description: The model. By default, the provider's own default.
  provider:
    description: The provider. By default, the first whose key is in the environment.
  verify:
    description: A command that must succeed for the run to.
  output-schema:
    description: A JSON Schema file that the answer must fit.
  fail-on-denial:
    description: Set to true to fail if the policy denied any call.
  max-turns:
    description: The most model replies.
  run-budget:
    description: The most seconds.
  token-budget:
    description: The most tokens.
  cost-budget:
    description: The most USD.
  sandbox:
    description: read-only or workspace-write. Needs bubblewrap.
  working-directory:
    description: The folder to work in.
  args:
    description: More arguments for hermes chat, one a line, taken literally.

outputs:
  exit-code:
    description: 0 done, 1 failed, 2 usage, 75 requeue, 130 interrupted.
    value: ${{ steps.report.outputs.exit-code }}
  answer:
    description: The final answer.
    value: ${{ steps.report.outputs.answer }}
  tokens:
    description: The total of tokens spent.
    value: ${{ steps.report.outputs.tokens }}
  session-id:
    description: The session's id.
    value: ${{ steps.report.outputs.session-id }}
  stream:
    description: The path of the run's JSONL stream.
    value: ${{ steps.report.outputs.stream }}

# Inputs reach the scripts through the environment only: spliced into one, they would be code.
runs:
  using: composite
  steps:
    - name: Build hermes
      shell: bash
      run: cd "$GITHUB_ACTION_PATH" && { test -x dist/hermes.cjs || npm ci --include=dev --no-audit --no-fund; }
    - id: chat
      name: Run hermes
      shell: bash
      env:
        INPUT_QUERY: ${{ inputs.query }}
        INPUT_QUERY_FILE: ${{ inputs.query-file }}
        INPUT_MODEL: ${{ inputs.model }}
        INPUT_PROVIDER: ${{ inputs.provider }}
        INPUT_VERIFY: ${{ inputs.verify }}
        INPUT_OUTPUT_SCHEMA: ${{ inputs.output-schema }}
        INPUT_FAIL_ON_DENIAL: ${{ inputs.fail-on-denial }}
        INPUT_MAX_TURNS: ${{ inputs.max-turns }}
        INPUT_RUN_BUDGET: ${{ inputs.run-budget }}
        INPUT_TOKEN_BUDGET: ${{ inputs.token-budget }}
        INPUT_COST_BUDGET: ${{ inputs.cost-budget }}
        INPUT_SANDBOX: ${{ inputs.sandbox }}
        INPUT_WORKING_DIRECTORY: ${{ inputs.working-directory }}
        INPUT_ARGS: ${{ inputs.args }}
      run: exec bash "$GITHUB_ACTION_PATH/action/chat.sh"
    - id: report
      name: Report
      if: always() && steps.chat.outputs.stream != ''
      shell: bash
      env:
        STREAM: ${{ steps.chat.outputs.stream }}
      run: node "$GITHUB_ACTION_PATH/action/report.mjs"

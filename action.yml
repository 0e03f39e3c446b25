name: hermes-headless
description: Run a coding agent on a task, or review a pull request. The step fails when the run does.

inputs:
  command:
    description: chat or review.
    default: chat
  query:
    description: The task. Give this or query-file. For a review, it is optional and says what to look for.
  query-file:
    description: A file that holds the task.
  base:
    description: For a review, what the change will be merged into. By default, the pull request's target.
  fail-on:
    description: For a review, error, warning or note. A finding this severe, or worse, fails the step.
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
    description: read-only or workspace-write. Linux only; bubblewrap is set up if need be.
  working-directory:
    description: The folder to work in.
  args:
    description: More arguments, one a line, taken literally.

outputs:
  exit-code:
    description: 0 done, 1 failed, 2 usage, 75 requeue, 130 interrupted.
    value: ${{ steps.report.outputs.exit-code }}
  answer:
    description: The final answer, cut at 120 KiB so that it fits in an environment variable.
    value: ${{ steps.report.outputs.answer }}
  answer-file:
    description: The path of a file with the whole answer.
    value: ${{ steps.report.outputs.answer-file }}
  tokens:
    description: The total of tokens spent.
    value: ${{ steps.report.outputs.tokens }}
  cost:
    description: The cost in USD. Empty if it isn't known.
    value: ${{ steps.report.outputs.cost }}
  changed-files:
    description: The files that the run changed, one a line, cut like the answer.
    value: ${{ steps.report.outputs.changed-files }}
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
    - id: setup
      name: Set up hermes
      shell: bash
      env:
        INPUT_SANDBOX: ${{ inputs.sandbox }}
        INPUT_ARGS: ${{ inputs.args }}
      run: bash "$GITHUB_ACTION_PATH/action/setup.sh"
    - id: cache
      name: Restore the build
      if: steps.setup.outputs.key != ''
      uses: actions/cache/restore@v4
      with:
        key: ${{ steps.setup.outputs.key }}
        path: ${{ steps.setup.outputs.folder }}
    - id: build
      name: Build hermes
      if: steps.setup.outputs.key != '' && steps.cache.outputs.cache-hit != 'true'
      shell: bash
      env:
        HERMES_FOLDER: ${{ steps.setup.outputs.folder }}
      run: exec bash "$GITHUB_ACTION_PATH/action/build.sh" "$HERMES_FOLDER"
    # Now and not when the job ends, by when the agent could have changed the build.
    - name: Save the build
      if: steps.build.outcome == 'success'
      uses: actions/cache/save@v4
      with:
        key: ${{ steps.setup.outputs.key }}
        path: ${{ steps.setup.outputs.folder }}
    - id: run
      name: Run hermes
      shell: bash
      env:
        HERMES_FOLDER: ${{ steps.setup.outputs.folder }}
        INPUT_COMMAND: ${{ inputs.command }}
        INPUT_QUERY: ${{ inputs.query }}
        INPUT_QUERY_FILE: ${{ inputs.query-file }}
        INPUT_BASE: ${{ inputs.base }}
        INPUT_FAIL_ON: ${{ inputs.fail-on }}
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
      run: exec bash "$GITHUB_ACTION_PATH/action/run.sh"
    - id: report
      name: Report
      if: always() && steps.run.outputs.stream != ''
      shell: bash
      env:
        HERMES_FOLDER: ${{ steps.setup.outputs.folder }}
        INPUT_COMMAND: ${{ inputs.command }}
        STREAM: ${{ steps.run.outputs.stream }}
      run: node "$GITHUB_ACTION_PATH/action/report.mjs"

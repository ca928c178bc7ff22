name: Crossfire review
description: Has models of several vendors review a pull request, prove their findings by running it, and comment on it.
branding:
  icon: crosshair
  color: red

inputs:
  openrouter-api-key:
    description: The key that pays for the models.
    required: true
  github-token:
    description: Posts the review. It needs the permission `pull-requests` set to `write`.
    default: ${{ github.token }}
  max-cost:
    description: The most that one review may spend, in US dollars. By default the config's cap, or else $5.
    default: ""
  fail-on:
    description: Fails the job if a finding of this severity or worse stands (`material` or `minor`).
    default: ""
  focus:
    description: What the reviewers should look hardest at.
    default: ""
  verify:
    description: A check to run once on the change, in the sandbox.
    default: ""
  dismiss:
    description: The ids of findings that are never to be reported again, with spaces between them.
    default: ""
  run-code:
    description: Whether models may run the change, in the sandbox.
    default: "true"
  config:
    description: The config's path in the base branch.
    default: crossfire.toml
  sarif:
    description: Whether to upload the findings to code scanning too.
    default: "false"

runs:
  using: composite
  steps:
    - id: event
      name: See whether there is a pull request to review
      shell: bash
      run: '"$GITHUB_ACTION_PATH/action/admit.sh"'
      env:
        HEAD_REPOSITORY: ${{ github.event.pull_request.head.repo.full_name }}

    - id: python
      if: steps.event.outputs.review == 'true'
      uses: actions/setup-python@v6
      with:
        python-version: "3.12"
        update-environment: false

    - name: Install Crossfire and its sandbox
      if: steps.event.outputs.review == 'true'
      shell: bash
      run: '"$GITHUB_ACTION_PATH/action/install.sh"'
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}

    # The only step that has the key and the token.
    - id: review
      name: Review
      if: steps.event.outputs.review == 'true'
      shell: bash
      run: '"$RUNNER_TEMP/crossfire-venv/bin/python" -I "$GITHUB_ACTION_PATH/action/review.py"'
      env:
        OPENROUTER_API_KEY: ${{ inputs.openrouter-api-key }}
        GITHUB_TOKEN: ${{ inputs.github-token }}
        PULL_NUMBER: ${{ github.event.pull_request.number }}
        PULL_HEAD: ${{ github.event.pull_request.head.sha }}
        INPUT_MAX_COST: ${{ inputs.max-cost }}
        INPUT_FAIL_ON: ${{ inputs.fail-on }}
        INPUT_FOCUS: ${{ inputs.focus }}
        INPUT_VERIFY: ${{ inputs.verify }}
        INPUT_DISMISS: ${{ inputs.dismiss }}
        INPUT_RUN_CODE: ${{ inputs.run-code }}
        INPUT_CONFIG: ${{ inputs.config }}
        INPUT_SARIF: ${{ inputs.sarif }}

    - name: Upload the findings
      if: ${{ !cancelled() && steps.review.outputs.sarif }}
      uses: github/codeql-action/upload-sarif@v4
      with:
        sarif_file: ${{ steps.review.outputs.sarif }}
        category: crossfire
        ref: refs/pull/${{ github.event.pull_request.number }}/head
        sha: ${{ github.event.pull_request.head.sha }}
        token: ${{ inputs.github-token }}

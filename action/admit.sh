#!/usr/bin/env bash
# Sets the output `review` if this run can review a pull request. Otherwise a notice says why not.
set -euo pipefail

skip() {
  echo "::notice title=Crossfire::No review: $1"
  echo "Crossfire made no review: $1" >>"$GITHUB_STEP_SUMMARY"
  exit 0
}

[[ $GITHUB_EVENT_NAME == pull_request ]] || skip 'it runs on the event pull_request alone.'
[[ $HEAD_REPOSITORY == "$GITHUB_REPOSITORY" ]] || skip 'a pull request from a fork gets no secrets.'
[[ $GITHUB_ACTOR != 'dependabot[bot]' ]] || skip 'a run that Dependabot starts gets no secrets.'
echo review=true >>"$GITHUB_OUTPUT"

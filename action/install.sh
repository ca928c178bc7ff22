#!/usr/bin/env bash
# Installs this version of Crossfire outside the checkout, and makes bubblewrap work.
set -euo pipefail

cd "$RUNNER_TEMP" # so that no file of the pull request is taken for a module or for pip's settings
"$PYTHON" -I -m venv crossfire-venv
crossfire-venv/bin/python -I -m pip install --quiet --disable-pip-version-check \
  --constraint "$GITHUB_ACTION_PATH/constraints.txt" "$GITHUB_ACTION_PATH"

as_root=()
((EUID == 0)) || as_root=(sudo -n)

set_up_sandbox() {
  if ! command -v bwrap >/dev/null; then
    "${as_root[@]}" apt-get update -qq && "${as_root[@]}" apt-get install -y -qq bubblewrap || return
  fi
  # Ubuntu 24.04 gives user namespaces only to programs whose profile allows them.
  if [[ $(cat /proc/sys/kernel/apparmor_restrict_unprivileged_userns 2>/dev/null) == 1 ]]; then
    echo "abi <abi/4.0>, profile bwrap $(realpath "$(command -v bwrap)") flags=(unconfined) { userns, }" |
      "${as_root[@]}" tee /etc/apparmor.d/bwrap >/dev/null &&
      "${as_root[@]}" apparmor_parser -r /etc/apparmor.d/bwrap || return
  fi
  bwrap --ro-bind / / --dev /dev --proc /proc --unshare-all true
}

if [[ $RUNNER_OS == Linux ]] && ! set_up_sandbox; then
  echo '::warning title=Crossfire::The sandbox could not be set up, so no code of the pull request will run.'
fi

#!/usr/bin/env bash
# Checks that Crossfire installs from wheels alone, with no compiler, on systems that the tests do not run on.
# It reads the package index, and installs nothing for them. FOLDER holds another pyproject.toml and constraints.txt.
set -euo pipefail

platforms=(aarch64-apple-darwin x86_64-apple-darwin x86_64-pc-windows-msvc aarch64-manylinux_2_28)
pythons=(3.11 3.14) # the oldest and the newest
export MACOSX_DEPLOYMENT_TARGET=13.0

root=$(CDPATH='' cd -P "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
# shellcheck source=scripts/setup.sh
source "$root/scripts/setup.sh"

(($# <= 1)) || fail "Usage: scripts/check-wheels.sh [FOLDER]"
PATH=$venv/bin:$PATH
has_uv || ensure_venv dev
cd "${1:-$root}"

resolve() {
  uv pip compile --quiet --python "$venv/bin/python" --python-platform "$platform" --python-version "$python" "$@"
}

# pip takes the newest release in a range even if it must compile it, whereas --only-binary would fall back to an
# older one. So the versions are chosen first, and only then held to wheels.
has_wheels() {
  resolve pyproject.toml "$@" | resolve - --only-binary :all: >/dev/null
}

failed=''
for platform in "${platforms[@]}"; do
  say "== wheels for $platform"
  for python in "${pythons[@]}"; do
    has_wheels || failed+=$'\n'"  $platform, Python $python, a plain install"
    has_wheels --constraint constraints.txt || failed+=$'\n'"  $platform, Python $python, with constraints.txt"
  done
done

[[ -z $failed ]] || { say "Failed:$failed" && exit 1; }

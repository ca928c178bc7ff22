#!/usr/bin/env bash
# Installs pinned copies of Claude Code, Codex and Gemini CLI into FOLDER, and runs tests/real_agents on them
# against a fake API. It needs no account, and no program or login that is already on the machine is used.
set -euo pipefail

node=22
packages=(@anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.3 @google/gemini-cli@0.72.0)

root=$(CDPATH='' cd -P "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
# shellcheck source=scripts/setup.sh
source "$root/scripts/setup.sh"

[[ $# -gt 0 && $1 != -* ]] || fail "Usage: scripts/test-real-agents.sh FOLDER [PYTEST ARGUMENTS]
FOLDER takes the programs (about 1 GB), and can be used again."
case $(uname -sm) in
  'Linux x86_64') platform=linux-x64 ;;
  'Linux aarch64') platform=linux-arm64 ;;
  *) fail "This suite needs Linux on x86-64 or ARM64: it isolates the programs in namespaces." ;;
esac
system_path=/usr/sbin:/usr/bin:/sbin:/bin
for tool in unshare mount ip; do
  PATH=$system_path command -v "$tool" >/dev/null || fail "This suite needs \`$tool\`. Install util-linux and iproute2."
done
isolated=(env -i "PATH=$system_path" unshare --net --mount --pid --fork --mount-proc --kill-child)
[[ $EUID == 0 ]] || isolated+=(--map-root-user)
"${isolated[@]}" ip link set lo up ||
  fail "The namespaces cannot be made, and the programs are not run without them. Run this as root, or allow user namespaces."

mkdir -p -- "$1"
folder=$(CDPATH='' cd -P -- "$1" && pwd)/programs
shift
packages+=("node-$platform@$node")
if [[ $(cat "$folder/installed" 2>/dev/null) != "${packages[*]}" ]]; then
  command -v npm >/dev/null || fail "This suite needs npm. It fetches the programs, and the Node $node that they need."
  say "Installing ${packages[*]} into $folder"
  npm install --prefix "$folder" --ignore-scripts --no-audit --no-fund --loglevel=error "${packages[@]}"
  mkdir -p "$folder/bin"
  # With install scripts off, .bin/claude is only a placeholder.
  for program in "node-$platform/bin/node" "@anthropic-ai/claude-code-$platform/claude" .bin/codex .bin/gemini; do
    ln -sf "../node_modules/$program" "$folder/bin/"
  done
  echo "${packages[*]}" >"$folder/installed"
fi

"$venv/bin/python" -c 'import pytest' 2>/dev/null || ensure_venv dev
python=$("$venv/bin/python" -c 'import sys; print(sys.base_prefix)')
exec "${isolated[@]}" bash "$root/tests/real_agents/isolate.sh" "$HOME" "$root" "$venv" "$python" "$folder" "$@"

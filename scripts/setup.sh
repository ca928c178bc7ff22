# shellcheck shell=bash
# Sourced by the scripts beside it, which set $root. `ensure_venv [EXTRA...]` brings .venv up to date.
# Its messages go to stderr, and it reads nothing from stdin.

venv=${root:?}/.venv
# One line: the checksum of the last install, if it finished, then the extras that are installed.
stamp=$venv/crossfire-installed
# Written once the environment itself is whole.
made=$venv/crossfire-made

say() { printf '%s\n' "$*" >&2; }
fail() { say "$*" && exit 2; }
is_python() { "$1" -c 'import sys; sys.exit(sys.version_info < (3, 11))' >/dev/null 2>&1; }
has_uv() { command -v uv >/dev/null; }
# The path counts too: an editable install does not survive a move.
checksum() { { echo "$root" && cat "$root/pyproject.toml" "$root/constraints.txt"; } | cksum | tr ' ' -; }

find_python() {
  local name
  for name in python3 python3.13 python3.12 python3.11 python3.14 python; do
    is_python "$name" && command -v "$name" && return
  done
  return 1
}

is_current() {
  local sum extras extra
  [[ -x $venv/bin/python && -x $venv/bin/crossfire && -f $stamp ]] || return 1
  read -r sum extras <"$stamp" || return 1
  [[ $sum == "$(checksum)" ]] || return 1
  for extra in "$@"; do
    [[ " $extras " == *" $extra "* ]] || return 1
  done
}

make_venv() {
  local python
  if is_python "$venv/bin/python"; then
    "$venv/bin/python" -m pip --version >/dev/null 2>&1 && return
    [[ -f $made ]] && has_uv && return
  fi
  say "Making $venv"
  rm -f "$stamp" "$made"
  if has_uv; then
    uv venv --quiet --allow-existing --python "$(find_python || echo '>=3.11')" "$venv" ||
      fail "uv could not make $venv."
  else
    python=$(find_python) || fail "Crossfire needs Python 3.11 or later on PATH, or uv."
    "$python" -m venv --clear "$venv" ||
      fail "Python could not make $venv. On Debian and Ubuntu, install the package python3-venv."
  fi
  touch "$made"
}

# Runs an installer, with a line each minute so that a slow download does not look like a hang.
with_heartbeat() {
  "$venv/bin/python" - "$@" <<'PYTHON'
import itertools, subprocess, sys
with subprocess.Popen(sys.argv[1:], stdin=subprocess.DEVNULL) as installer:
    for minutes in itertools.count(1):
        try:
            sys.exit(installer.wait(60))
        except subprocess.TimeoutExpired:
            print(f"Still installing ({minutes} min)", flush=True)
        except KeyboardInterrupt:
            installer.terminate()
            sys.exit(130)
PYTHON
}

install_project() {
  local earlier extras target installer status=0
  # Extras that were installed earlier are kept up to date too.
  earlier=$(cut -s -d ' ' -f 2- "$stamp" 2>/dev/null || true)
  extras=$(echo "$* $earlier" | tr ' ' '\n' | sort -u | xargs)
  target=.${extras:+[${extras// /,}]}
  say "Installing Crossfire${extras:+ (with: $extras)} into $venv"
  if has_uv; then
    installer=(uv pip install --python "$venv/bin/python")
  else
    installer=("$venv/bin/python" -m pip install --disable-pip-version-check)
  fi
  # An extra whose install fails is not remembered: it must not hold up later runs that can do without it.
  echo "unfinished $earlier" >"$stamp"
  with_heartbeat "${installer[@]}" --quiet --only-binary xllamacpp --constraint constraints.txt --editable "$target" ||
    status=$?
  ((status != 130)) || exit 130
  if ((status != 0)) && [[ " $* " == *" local "* ]]; then
    say "The embedded model is prebuilt for Linux with glibc, macOS 13 or later, and Windows on x86-64."
    say "Elsewhere, run a model with Ollama, and seat it with -m ollama:MODEL in place of --local."
  fi
  ((status == 0)) || fail "The install failed; the installer's message is above. Run the same command to try again."
  echo "$(checksum) $extras" >"$stamp"
}

ensure_venv() {
  is_current "$@" && return
  (
    cd "$root" || exit
    # Two first runs at once take turns, where the system has flock.
    if command -v flock >/dev/null; then
      exec 9<"$root/scripts"
      flock -n 9 || { say "Waiting for another install into $venv" && flock 9; } || true
    fi
    is_current "$@" && exit
    make_venv
    install_project "$@"
  ) </dev/null >&2
}

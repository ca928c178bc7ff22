# The part of scripts/test-real-agents.sh that runs inside the fresh namespaces.
set -euo pipefail
[[ $$ == 1 ]] || { echo "Run scripts/test-real-agents.sh instead." >&2 && exit 2; }
home=$1 root=$2 venv=$3 python=$4 programs=$5
shift 5

# These may lie under a folder that is about to be covered, so they are held open.
needed=("$root" "$venv" "$python" "$programs") handles=()
for folder in "${needed[@]}"; do
  if [[ $home/ == "$folder"/* ]]; then
    echo "$folder holds your home folder, which would stay in view. Use a checkout and a Python that do not." >&2
    exit 2
  fi
  exec {handle}<"$folder"
  handles+=("$handle")
done

# System-wide settings do not follow HOME, and a socket in /run or /tmp ignores the network namespace.
for folder in "$home" /root /home /etc/claude-code /etc/codex /etc/gemini-cli /run /tmp /var/tmp; do
  [[ ! -d $folder || $folder == / ]] || mount --no-mtab -t tmpfs tmpfs "$folder"
done

for index in "${!needed[@]}"; do
  handle=${handles[index]}
  mkdir -p "${needed[index]}"
  mount --no-mtab --no-canonicalize --bind -o ro "/proc/self/fd/$handle" "${needed[index]}"
  exec {handle}<&-
done

ip link set lo up
mkdir /tmp/empty-home
cd "$root"
env -i HOME=/tmp/empty-home LANG=C.UTF-8 PATH="$programs/bin:/usr/bin:/bin" REAL_AGENT_PROGRAMS="$programs" \
  "$venv/bin/python" -m pytest -p no:cacheprovider -p no:hypothesispytest tests/real_agents "$@"

"""Finds this system's sandbox, proves that it confines a command, and otherwise says how to get one."""

import os
import platform
import shutil
import subprocess
import sys
from contextlib import closing, suppress
from functools import cache
from pathlib import Path

from crossfire.domain.errors import UsageError
from crossfire.domain.files import home_dir
from crossfire.workspace.check.sandbox import seatbelt
from crossfire.workspace.check.sandbox.access import Access, Sandbox
from crossfire.workspace.check.sandbox.bubblewrap import Bubblewrap
from crossfire.workspace.check.scratch import Scratch, children
from crossfire.workspace.check.temp_folder import TempFolder

APPARMOR_SWITCH = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
CONTAINER_MARKERS = (Path("/.dockerenv"), Path("/run/.containerenv"))

# $1 is a file outside the sandbox, and $2 something in the home folder. Both are opened, and neither is read.
_PROBE = """
echo ran > ran || exit
(: < "$1") 2>/dev/null && echo "reads outside"
(: < "$2") 2>/dev/null && echo "reads home"
(echo changed >> "$1") 2>/dev/null
exit 0
"""


class NoSandbox(UsageError):
    def __init__(self, reason: str, fix: str) -> None:
        self.reason, self.fix = reason, fix
        self.explanation = f"The check runs code that a model wrote, and there is no sandbox for it: {reason}.\n{fix}"
        super().__init__(f"{self.explanation}\nOr pass --no-sandbox, which lets that code do whatever you can.")


def find_sandbox() -> Sandbox:
    """Raises NoSandbox, and Halt if the temp folder is unusable."""
    system = platform.system()
    if system == "Darwin":
        return _proven(seatbelt.Seatbelt())
    if system != "Linux":
        raise NoSandbox(f"{system or sys.platform} has none", "Run Crossfire on Linux, in WSL 2 or on macOS.")
    program = shutil.which("bwrap")
    if not program:
        fix = "Install it: `sudo apt install bubblewrap`, or the same with dnf, zypper, apk or pacman."
        raise NoSandbox("bubblewrap is not installed", fix)
    return _proven(Bubblewrap(os.path.abspath(program)))  # noqa: PTH100


@cache  # a failure is not kept, so a server notices when the system has been fixed
def _proven(sandbox: Sandbox) -> Sandbox:
    fault = _probe(sandbox)
    if fault:
        raise NoSandbox(f"{sandbox.name} {fault}", _fix_for(sandbox))
    return sandbox


def _probe(sandbox: Sandbox) -> str | None:
    with closing(TempFolder()) as temp, temp.halting_if_full():
        scratch = Scratch(temp.new_folder())
        for folder in scratch.layout:
            (scratch.base / folder).mkdir(parents=True)
        bait = temp.new_folder() / "bait"
        bait.touch()
        access = Access(scratch, readable=sandbox.system, hidden=[home_dir()])
        command = ["/bin/sh", "-c", _PROBE, "sh", str(bait), str(_something_in_the_home(access) or bait)]
        try:
            done = subprocess.run(
                [*sandbox.wrapper(access), *command],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                cwd=scratch.copy,
                env={},
                timeout=20,
                check=False,
            )
        except OSError as error:
            return f"does not start ({error.strerror})"
        except subprocess.TimeoutExpired:
            return "does not answer"
        if done.returncode or not (scratch.copy / "ran").exists():
            said = done.stderr.decode("utf-8", "replace").strip().partition("\n")[0]
            return f"cannot run a command here ({said or f'exit {done.returncode}'})"
        if bait.stat().st_size:
            return "lets a command write outside its folder"
        if b"reads outside" in done.stdout:
            return "lets a command read outside its folder"
        if b"reads home" in done.stdout:
            return "lets a command read the home folder"
    return None


def _something_in_the_home(access: Access) -> Path | None:
    home = Path(os.path.realpath(home_dir()))
    if home == home.parent:  # a container's user may have / for a home
        return None
    for path in children(home):
        is_plain = not os.path.islink(path) and (os.path.isfile(path) or os.path.isdir(path))  # noqa: PTH112, PTH113, PTH114
        if is_plain and not access.shows(path) and path not in access.scratch.base.parents:
            return path
    return None


def _fix_for(sandbox: Sandbox) -> str:
    if not isinstance(sandbox, Bubblewrap):
        return "It does not work within another sandbox, such as an agent's. Start Crossfire from a plain terminal."
    if any(marker.exists() for marker in CONTAINER_MARKERS):
        return (
            "This is a container, which must allow user namespaces. Start it with `--security-opt seccomp=unconfined "
            "--security-opt apparmor=unconfined --security-opt systempaths=unconfined`."
        )
    with suppress(OSError):
        if APPARMOR_SWITCH.read_bytes().strip() == b"1":
            return (
                "AppArmor denies it user namespaces, as on Ubuntu 24.04 and later. To allow them:\n"
                f"  echo 'abi <abi/4.0>, profile bwrap {os.path.realpath(sandbox.program)} flags=(unconfined) "
                "{ userns, }' | sudo tee /etc/apparmor.d/bwrap\n"
                "  sudo apparmor_parser -r /etc/apparmor.d/bwrap"
            )
    if platform.release().endswith("-Microsoft"):
        return "This is WSL 1. Convert it with `wsl --set-version DISTRIBUTION 2`."
    return "It needs user namespaces: the sysctl user.max_user_namespaces must be above 0."

"""Each test runs both ways: what the sandbox stops must work without it, or the test would prove nothing."""

import os
import socket
import sys
import tempfile
from pathlib import Path

from tests.support.checks import environment, write


def test_there_is_no_network(check, sandbox):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        script = f"import socket; socket.create_connection({listener.getsockname()!r}, 30)"
        run = check(f"{sys.executable} call.py", {"call.py": script})
    assert (run.passed, "ConnectionRefusedError" in run.output) == (not sandbox, sandbox)


def test_a_check_can_reach_its_own_server(check):
    script = "import socket; s = socket.create_server(('127.0.0.1', 0)); socket.create_connection(s.getsockname())"
    assert check(f"{sys.executable} serve.py", {"serve.py": script}).passed


def test_other_folders_are_read_only(check, sandbox, tmp_path):
    other = write(tmp_path / "other", {"note": "before"})
    assert check(f"cat {other}/note; echo after > {other}/note").output.startswith("before")
    assert (other / "note").read_text() == ("before" if sandbox else "after\n")


def test_the_environment_is_read_only(check, sandbox, root):
    environment(root / ".venv")
    assert check("touch .venv/new").passed != sandbox
    assert not (root / ".venv/new").exists()


def test_secrets_are_hidden_even_if_the_command_names_them(check, sandbox, root, tmp_path):
    secrets = [".ssh/id_made_up", ".aws/config", ".netrc", "config/crossfire/key", ".cargo/credentials.toml"]
    home = write(Path.home(), dict.fromkeys(secrets, "made-up\n") | {"plain": "plain\n"})
    write(tmp_path, {".env": "made-up\n"})
    paths = [home / "plain", *(home / name for name in secrets), tmp_path / ".env"]
    output = check(f"cat {' '.join(map(str, paths))} 2>/dev/null").output
    assert output.split() == ["plain"] + ["made-up"] * (0 if sandbox else 6)


def test_other_processes_are_hidden(check, sandbox):
    assert check(f"kill -0 {os.getpid()}").passed != sandbox


def test_tmp_is_private_but_for_what_the_command_names(check, sandbox):
    with tempfile.TemporaryDirectory(dir="/tmp") as named, tempfile.TemporaryDirectory(dir="/tmp") as other:
        write(Path(named), {"check.sh": f"echo found; test -e {other}"})
        run = check(f"sh {named}/check.sh")
    assert (run.output, run.passed) == ("found", not sandbox)

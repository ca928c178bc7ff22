import platform
from pathlib import Path

import pytest

from crossfire.workspace.check import NoSandbox, find_sandbox
from crossfire.workspace.check.sandbox import finding, seatbelt
from crossfire.workspace.check.sandbox.bubblewrap import Bubblewrap
from tests.support.checks import require_sandbox, write

REFUSES = "echo 'bwrap: No permission' >&2; exit 1"
CONFINES_NOTHING = 'while [ "$1" != /bin/sh ]; do shift; done; exec "$@"'


@pytest.fixture
def complaint(tmp_path, monkeypatch):
    def find(script=None, system="Linux"):
        monkeypatch.setenv("PATH", str(tmp_path))
        monkeypatch.setattr(platform, "system", lambda: system)
        if script:
            write(tmp_path, {"bwrap": f"#!/bin/sh\n{script}"}).joinpath("bwrap").chmod(0o755)
        with pytest.raises(NoSandbox, match="--no-sandbox") as raised:
            find_sandbox()
        return str(raised.value)

    monkeypatch.setattr(finding, "CONTAINER_MARKERS", [tmp_path / "container"])
    monkeypatch.setattr(finding, "APPARMOR_SWITCH", tmp_path / "apparmor")
    return find


@pytest.mark.parametrize(
    ("script", "said"),
    [
        (None, "apt install bubblewrap"),
        (REFUSES, "cannot run a command here (bwrap: No permission)"),
        ("exit 0", "cannot run a command here (exit 0)"),
        (CONFINES_NOTHING, "lets a command write outside"),
    ],
)
def test_a_sandbox_must_run_a_command_and_confine_it(complaint, script, said):
    assert said in complaint(script)


def test_one_that_shows_the_home_is_refused(monkeypatch):
    require_sandbox()
    write(Path.home(), {"diary.txt": ""})
    sandbox, wrapper = find_sandbox(), Bubblewrap.wrapper
    assert finding._probe(sandbox) is None
    shows_home = ["--ro-bind", str(Path.home()), str(Path.home())]

    def leaky(self, access):
        words = wrapper(self, access)
        place = words.index("--chdir")
        return [*words[:place], *shows_home, *words[place:]]

    monkeypatch.setattr(Bubblewrap, "wrapper", leaky)
    assert finding._probe(sandbox) == "lets a command read the home folder"


@pytest.mark.parametrize(
    ("marks", "fix"),
    [
        ({"apparmor": "1\n"}, "apparmor_parser -r"),
        ({"apparmor": "1\n", "container": ""}, "--security-opt seccomp=unconfined"),
        ({"apparmor": "0\n"}, "user.max_user_namespaces"),
    ],
)
def test_the_fix_is_for_this_system(complaint, tmp_path, marks, fix):
    write(tmp_path, marks)
    assert fix in complaint(REFUSES)


def test_other_systems(complaint, tmp_path, monkeypatch):
    assert "WSL 2" in complaint(system="Windows")
    monkeypatch.setattr(seatbelt, "PROGRAM", str(tmp_path / "missing"))
    assert "sandbox-exec does not start" in complaint(system="Darwin")

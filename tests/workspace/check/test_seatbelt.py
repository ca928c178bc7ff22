"""The command and profile that are built for macOS. Nothing here runs sandbox-exec."""

import re
import subprocess
from pathlib import Path

import pytest

from crossfire.domain.results import WorkspaceSpec
from crossfire.workspace.check.check_setup import CheckSetup
from crossfire.workspace.check.folder import Folder
from crossfire.workspace.check.layout import no_store
from crossfire.workspace.check.sandbox.seatbelt import Seatbelt
from crossfire.workspace.check.scratch import Scratch
from tests.support.checks import RIGHT, SOURCES, candidate, environment, write


@pytest.fixture
def scratch(temp):
    return Scratch(temp)


def launch(scratch, root, **options):
    return CheckSetup(WorkspaceSpec(root=str(root), verify="runner", **options), Seatbelt()).prepare(scratch)


def allows(wrapper, operation, path):
    """The last rule that matches decides."""
    parameters = dict(word.split("=", 1) for word in wrapper[4:-1:2])
    rules = re.findall(r'^\((allow|deny) (.*) \(subpath \(param "(\w+)"\)\)\)$', wrapper[2], re.MULTILINE)
    assert len(rules) == len(parameters)
    verdicts = [
        verdict
        for verdict, operations, name in rules
        if operation in operations.split() and path.is_relative_to(parameters[name])
    ]
    return verdicts[-1:] == ["allow"]


def test_it_denies_by_default_and_no_path_stands_in_the_profile(scratch, tmp_path):
    root = write(tmp_path / 'a ")) (allow default) ;', {"a": ""})
    program, flag, profile, *parameters, end = launch(scratch, root).wrapper
    assert (program, flag, end, set(parameters[::2])) == ("/usr/bin/sandbox-exec", "-p", "--", {"-D"})
    assert profile.startswith("(version 1)\n(deny default)\n")
    assert profile.count("(") == profile.count(")")
    assert "allow default" not in profile
    assert str(tmp_path) not in profile
    assert any(parameter.endswith(f"={root}") for parameter in parameters)
    assert [line for line in profile.splitlines() if "network" in line] == profile.splitlines()[-1:]


def test_it_reads_toolchains_and_writes_to_the_scratch_folders_alone(scratch, root):
    environment(root / ".venv")
    write(root, {".env": "", "a.py": "", ".venv/pip.conf": "", "node_modules/a/index.js": ""})
    home = write(Path.home(), dict.fromkeys(["diary", "data/a", ".cargo/bin/cargo", ".cargo/credentials.toml"], ""))
    wrapper = launch(scratch, root, sandbox_read=(str(home / "data"),)).wrapper
    shown = [home / ".cargo/bin/cargo", home / "data/a", root / ".venv/lib", root / "node_modules/a", Path("/usr/lib")]
    hidden = [home / "diary", home / ".cargo/credentials.toml", root / ".env", root / "a.py", root / ".venv/pip.conf"]
    paths = [scratch.copy, *shown, *hidden]
    assert [path for path in paths if allows(wrapper, "file-read-data", path)] == [scratch.copy, *shown]
    assert [path for path in paths if allows(wrapper, "file-write*", path)] == [scratch.copy]


def test_an_editable_install_leads_to_the_copy_since_nothing_can_be_mounted(scratch, root):
    environment(write(root, SOURCES) / ".venv", editable=root)
    for path, file in candidate(SOURCES | {"src/calc/__init__.py": RIGHT}).changes.items():
        scratch.add(scratch.copy / path, file)
    prepared = launch(scratch, root)
    Folder(scratch.base).reset(scratch.layout, no_store)
    assert subprocess.call(["/bin/sh", "-c", prepared.command], cwd=scratch.copy, env=prepared.env) == 0

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crossfire.workspace.frozen import Repository
from crossfire.workspace.patches import file_patch
from tests.support.projects import Project, block, contents, edit, write

pytestmark = pytest.mark.skipif(not shutil.which("git"), reason="needs git")

NAMES = ["a.py", "d/e/b", "two words.txt", "ünï cödé", 'quo"te', "back\\slash", "tab\there", "-dash", "end ", "x b/x"]
PIECES = [b"a\n", b"b\r\n", b"\n", b"\r", b"c", b"-- a\n", b"\\ No\n", b" \n", b"\xe9", b"\0", "é\u2028".encode()]
CONTENT = st.none() | st.lists(st.sampled_from(PIECES), max_size=30).map(b"".join) | st.binary(max_size=200)
CHANGES = st.dictionaries(
    st.sampled_from(NAMES), st.tuples(CONTENT, CONTENT).filter(lambda p: p[0] != p[1]), min_size=1
)


def git(folder, *arguments, patch=""):
    environment = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
    done = subprocess.run(["git", *arguments], cwd=folder, input=patch.encode(), env=environment, capture_output=True)
    assert done.returncode == 0, done.stderr


@settings(derandomize=True, deadline=None, max_examples=150, database=None)
@given(CHANGES)
def test_git_applies_any_patch_and_takes_it_back(changes):
    before, after = ({name: pair[side] for name, pair in changes.items() if pair[side] is not None} for side in (0, 1))
    patch = "".join(file_patch(name, old, new, 0o644, Repository()) for name, (old, new) in changes.items())
    with tempfile.TemporaryDirectory() as folder:
        root = write(Path(folder), before)
        git(root, "apply", patch=patch)
        assert contents(root) == after
        git(root, "apply", "-R", patch=patch)
        assert contents(root) == before


@pytest.mark.parametrize("hash_name", ["sha1", "sha256"])
@pytest.mark.parametrize("place", [".", "project"])
def test_in_a_subfolder_of_a_repository_the_patch_applies_from_either_place(tmp_path, place, hash_name):
    git(tmp_path, "init", f"--object-format={hash_name}")
    write(tmp_path / "project", {"run.sh": "old\n"}).joinpath("run.sh").chmod(0o755)
    project = Project(tmp_path, {"wide.txt": "old\n".encode("utf-16")})
    trial = project.try_out(edit("run.sh", "old", "new") + edit("wide.txt", "old", "new") + block("n", "#!/bin/sh\n"))
    git(tmp_path / place, "apply", patch=trial.patch)
    assert contents(project.root) == {"run.sh": b"new\n", "wide.txt": "new\n".encode("utf-16"), "n": b"#!/bin/sh\n"}
    assert all(os.access(project.root / name, os.X_OK) for name in ("run.sh", "n"))

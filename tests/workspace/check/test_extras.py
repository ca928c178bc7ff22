import sys

import pytest

from crossfire.workspace.check import extras
from tests.support.checks import contents, write


def test_ignored_files_are_copied_but_for_secrets_runs_and_caches(check, root):
    kept = ["gen/deep/a.py", "version.py"]
    left = [".env", "gen/.env", "gen/__pycache__/a.pyc", "old.pyc", "runs/1/final.md", ".git/config", "deleted.py"]
    write(root, dict.fromkeys(kept + left, "text"))
    write(root, {"runs/1/events.jsonl": '{"event": "run_started"}', "local.py": f"KEY = 'sk-or-v1-{'0' * 64}'"})
    write(root, {".gitignore": "gen/\nversion.py\nlocal.py\nruns/\n*.pyc\n"})
    before = contents(root)
    assert check("find . -type f | sort; echo more >> version.py").output.split() == [f"./{name}" for name in kept]
    assert contents(root) == before


def test_the_candidates_file_beats_an_ignored_one(check, root):
    write(root, {".gitignore": "a\nb\n", "a": "old", "b/c": "old"})
    assert check("cat a b", {"a": "new ", "b": "file"}).output == "new file"


def test_links_lead_to_the_candidate(check, root):
    write(root, {"a": "old", ".env": "made-up"})
    (root / "link").symlink_to(root / "a")
    (root / "settings").symlink_to(".env")
    assert check("cat link; ls", {"a": "new\n"}).output.split() == ["new", "a", "link"]


def test_large_ignored_folders_are_left_out_and_named(check, checker, root, monkeypatch):
    monkeypatch.setattr(extras, "MAX_BYTES", 100)
    write(root, {".gitignore": "data\ngen\n", "data/a": "x" * 60, "data/b": "x" * 60, "gen/c": "x" * 60})
    assert check("ls").output == "gen"
    assert checker("ls").notices()[-1].endswith("left out: data.")


def test_a_build_folder_that_names_the_original_needs_the_sandbox(check, sandbox, root):
    write(root, {".gitignore": "build\n", "build/CMakeCache.txt": ""})
    assert check("test -e build").passed == sandbox


@pytest.mark.skipif(sys.platform != "linux", reason="only bubblewrap mounts")
@pytest.mark.parametrize("sandbox", [True], indirect=True)
def test_the_largest_packages_are_mounted_and_the_rest_copied(check, root, monkeypatch):
    monkeypatch.setattr(extras, "MAX_MOUNTS", 1)
    write(root / "node_modules", {"binary/a": "x" * 500_000, "small/a": "", "small/b": ""})
    before = contents(root)
    assert check("cd node_modules; for d in *; do touch $d/new 2>/dev/null && echo $d; done").output == "small"
    assert contents(root) == before


@pytest.mark.parametrize("mounts", [0, 100], ids=["copied", "mounted"])
def test_node_modules_are_lent_with_the_projects_own_packages_redirected(check, root, monkeypatch, mounts):
    monkeypatch.setattr(extras, "MAX_MOUNTS", mounts)
    write(root, {"node_modules/tool/cli": "#!/bin/sh\ncat node_modules/@us/own/a node_modules/@them/lib/a"})
    write(root, {"node_modules/@them/lib/a": "lib", "own/a": "old ", "node_modules/.cache/x": ""})
    (root / "node_modules/tool/cli").chmod(0o755)
    for link, target in {".bin/tool": "../tool/cli", "@us/own": "../../own"}.items():
        (root / "node_modules" / link).parent.mkdir()
        (root / "node_modules" / link).symlink_to(target)
    before = contents(root)
    assert (
        check(
            "mkdir -p node_modules/.cache/new node_modules/.other && node_modules/.bin/tool", {"own/a": "new "}
        ).output
        == "new lib"
    )
    assert contents(root) == before

"""What a gate reads, what it may skip, and what it must not pass."""

import hashlib
import json
import os

import pytest

from crossfire.domain.errors import UsageError
from crossfire.workspace import change as reading
from crossfire.workspace.change import from_diff, from_git
from tests.support.projects import branched, commit, git, write

TOKEN = "ghp_" + "a1" * 18
KEY_LINES = [hashlib.sha256(bytes([n])).hexdigest() for n in range(3)]
KEY = "\n".join(["-----BEGIN " + "PRIVATE KEY-----", *KEY_LINES, "-----END " + "PRIVATE KEY-----"])
BINARY = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0"
LARGE = "x = 1\n" * 200_000
LONG = "".join(f"line_{n} = {n}\n" for n in range(40))


def read(root, base="main", is_gate=True):
    return from_git(root.resolve(), base, staged=False, warn=print, is_gate=is_gate).change


def read_diff(root, text):
    return from_diff(root.resolve(), "x.diff", text, print, is_gate=True).change


def paths(change):
    return {file.path for file in change.files}


def pointer(data):
    return f"version https://git-lfs.github.com/spec/v1\noid sha256:{hashlib.sha256(data).hexdigest()}\nsize 9\n"


def test_a_change_cannot_exempt_itself(tmp_path):
    names = ("shop/vendor/views.py", "vendor/a.go", "dist/a.js", "a.min.js", "bin/db-lock", "node_modules/a/b.js")
    after = dict.fromkeys(names, "x = 1\n") | {
        "vendor/modules.txt": "# a\n",
        "made.py": "# @generated\nx = 1\n",
        "live.svg": "<svg onload='go()'/>\n",
        ".gitattributes": "* linguist-generated\n*.py binary\n",
        "moved.py": LONG,
    }
    root = branched(tmp_path, {"a.lock": LONG}, after | {"a.lock": None})
    (root / "link.py").symlink_to("made.py")
    change = read(commit(root, {}))
    assert (paths(change), change.skipped) == ({*after, "link.py"}, {})
    assert [file.size for file in change.files if file.path == "moved.py"] == [40]
    assert "shop/vendor/views.py" in paths(read(root, is_gate=False))


def test_locks_pictures_and_what_the_project_had_declared_pass(tmp_path):
    before = {
        ".gitattributes": "api/** linguist-generated\n",
        "vendor/modules.txt": "# a\n",
        "node_modules/a/a.js": "1\n",
        "gone.bin": BINARY,
        "old/big.json": LARGE,
    }
    passed = {
        "package-lock.json": LARGE + "y\n",
        "uv.lock": "x\n",
        "logo.png": BINARY + b"1",
        "film.mp4": pointer(b"film"),
        "logo.svg": "<svg/>\n",
        "vendor/b/b.go": f'key = "{TOKEN}"\n',
        "node_modules/b/b.js": "2\n",
        "api/made.py": "# @generated\nx = 1\n",
        "api/huge.py": "z\n" * 600_000,
        "new/big.json": LARGE,
    }
    after = passed | {"gone.bin": None, "old/big.json": None, "api/own.py": "x = 1\n"}
    change = read(branched(tmp_path, before, after))
    assert (paths(change), set(change.skipped)) == ({"api/own.py"}, {*passed, "gone.bin"})
    assert (change.unread, change.secrets) == ((), ())


def test_what_may_be_source_and_cannot_be_read_is_named(tmp_path):
    after = {"big.py": LARGE, "a.js": BINARY, "run": BINARY, ".env": "A=1\n", "lfs.py": pointer(b"x"), "a\tb.py": "1\n"}
    root = branched(tmp_path, {"own.py": "1\n"}, after)
    assert set(read(root).unread) == {name.replace("\t", "?") for name in after}
    assert read(root, is_gate=False).unread == ()
    os.utime(root / "big.py", (1e9, 1e9))
    assert read(root, None).name == "work against main"
    assert read(write(root, {"big.py": f"{LARGE}y\n"}), None).unread == ("big.py",)


def test_a_message_does_not_give_away_the_password_that_its_commit_removes(tmp_path):
    password = "Xk9vQ2" + "mTz7Lp"
    before = {"a.py": f'URL = "postgres://shop:{password}@db/shop"\n'}
    root = branched(tmp_path / "p", before, {"a.py": "URL = None\n"}, f"Drop {password}")
    assert read(root).messages == ("Drop [secret withheld]",)


def test_an_added_secret_is_found_and_no_value_is_kept(tmp_path):
    old = "glpat-" + "b2" * 10
    before = {"a.py": f'old = "{old}"\n', "b.py": f'KEY = """\n{KEY}\n"""\n', "c.py": f'gone = "{old}"\n'}
    after = {
        "a.py": f'first = 1\nrenamed = "{old}"\nnew = "{TOKEN}"\n',
        "b.py": before["b.py"] + "x = 1\n",
        "c.py": "gone = None\n",
        "d.py": f'KEY = """\n{KEY}\n"""\n',
        ".env": f"A=1\nB={TOKEN}\n",
        "uv.lock": f"url = https://{TOKEN}@example.org\n",
    }
    root = branched(tmp_path / "p", before, after, f"Use {TOKEN}")
    for change in (read(root, is_gate=False), read_diff(tmp_path, git(root, "diff", "-U9", "main"))):
        assert [(each.path, each.line) for each in change.secrets] == [
            (".env", 2),
            ("a.py", 3),
            ("d.py", 3),
            ("uv.lock", 1),
        ]
        assert paths(change) == {"a.py", "b.py", "c.py", "d.py"}
        assert not any(value in change.model_dump_json() for value in (TOKEN, old, *KEY_LINES))


def test_a_diff_that_is_cut_within_a_file_never_passes(tmp_path):
    after = LONG.replace("_1 =", "_1 +=").replace("_30 =", "_30 +=")
    root = branched(tmp_path, {"a.py": LONG}, {"a.py": after})
    text = git(root, "diff", "main")
    assert read_diff(root, text).unread == ()
    assert read_diff(root, text.removesuffix("\n")).unread == ()
    lines = text.splitlines(keepends=True)
    for count in range(1, len(lines)):
        for ending in ("", lines[count][:3]):
            try:
                unread = read_diff(root, "".join(lines[:count]) + ending).unread
            except UsageError:
                continue
            assert unread == ("a.py",)


def test_a_mail_that_lacks_a_file_and_a_hunk_that_hides_lines_are_refused(tmp_path):
    root = branched(tmp_path, {}, {"a.py": "1\n", "b.py": "2\n", "empty.py": ""})
    mail = git(root, "format-patch", "--stdout", "main")
    assert paths(read_diff(root, mail)) == {"a.py", "b.py"}
    for text in (mail[: mail.index("diff --git a/b.py")], "--- a/a\n+++ b/a\n@@ -1 +1 @@\n-a\n+b\n+hidden\n"):
        with pytest.raises(UsageError, match="cut off"):
            read_diff(root, text)


def test_what_a_diff_only_names_is_not_read(tmp_path):
    root = branched(tmp_path, {".gitattributes": "*.py -diff\n", "run": "1\n"}, {"a.py": "1\n", "a.png": BINARY})
    (root / "run").chmod(0o755)
    change = read_diff(root, git(root, "diff", "main"))
    assert (change.unread, [file.fate for file in change.files]) == (("a.py",), ["made executable"])
    plain = "Binary files old/a.js and new/a.js differ\nOnly in new: b.py\n"
    assert read_diff(root, plain).unread == ("a.js", "new/b.py")


def notebook(source, outputs=()):
    return json.dumps({"cells": [{"cell_type": "code", "source": [source], "outputs": outputs}]}, indent=1)


def test_a_filtered_file_that_was_touched_is_no_change_and_what_is_stripped_is_not_kept(tmp_path):
    files = {"rows.txt": "name\nlocal-only\n", "film.mp4": pointer(BINARY), "a.ipynb": notebook("x = 1")}
    attributes = "rows.txt filter=own\n*.ipynb filter=own\n*.mp4 filter=lfs\n"
    git(write(tmp_path, {}), "init", "-b", "main")
    git(tmp_path, "config", "filter.own.clean", "grep -v local-only")
    git(tmp_path, "config", "filter.lfs.clean", "cat")
    root = branched(tmp_path, files | {".gitattributes": attributes}, {"toll.py": "1\n"})
    os.utime(root / "rows.txt", (1e9, 1e9))
    write(root, {"film.mp4": BINARY, "a.ipynb": notebook("x = 1", ["local-only"])})
    change, overlay, _ = from_git(root.resolve(), None, staged=False, warn=pytest.fail, is_gate=True)
    assert (paths(change), overlay) == ({"toll.py"}, {})

    write(root, {"rows.txt": "NAME\nlocal-only\n", "a.ipynb": notebook("x = 2", ["local-only"])})
    change = read(root, None)
    assert (change.skipped, change.unread) == ({"rows.txt": reading.FILTERED}, ("rows.txt",))
    assert (change.files[0].size, "local-only" in change.model_dump_json()) == (2, False)
    git(root, "add", "rows.txt")
    os.utime(root / "rows.txt", (1e9, 1e9))
    change = read(root, None)
    assert (paths(change), "local-only" in change.model_dump_json()) == ({"a.ipynb", "rows.txt"}, False)

"""Asks git what has changed. A repository's settings can name programs, and none of them is started."""

import os
import re
import subprocess
import tempfile
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from crossfire.domain.errors import UsageError
from crossfire.text.phrases import one_line, printable

SECONDS = 120
_RAW = ("--raw", "-z", "--no-abbrev", "--no-ext-diff", "--no-textconv", "--ignore-submodules=dirty")
# Plumbing starts no pager, editor or signature check. What is left: the monitor, hooks, filters and a lazy fetch.
_SETTINGS = ("core.fsmonitor=", f"core.hooksPath={os.devnull}", "core.splitIndex=false")
_VARIABLES = {"GIT_ALLOW_PROTOCOL": "none", "GIT_NO_LAZY_FETCH": "1", "GIT_OPTIONAL_LOCKS": "0", "LC_ALL": "C"}
_INDEXED = re.compile(r"(?m)^\d+ (\w+) 0\t([^\0]*)\0(?:  .*\n)*?  size: (\d+)")
_OF_A_HOOK = ("GIT_DIR", "GIT_WORK_TREE", "GIT_PREFIX")  # they describe another folder than the workspace


class Side(NamedTuple):
    path: str  # relative to the workspace
    mode: str
    blob: str  # empty if the content is in the working tree


class Entry(NamedTuple):
    before: Side | None
    after: Side | None


class Git:
    """Every method raises UsageError."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._settings = list(_SETTINGS)
        self._env = {name: value for name, value in os.environ.items() if name not in _OF_A_HOOK} | _VARIABLES
        is_inside, _, prefix = self._text("rev-parse", "--is-inside-work-tree", "--show-prefix").partition("\n")
        if is_inside != "true":
            raise UsageError(f"{root} is not in a git repository's working tree.")
        self.prefix = prefix
        keys = self._text("config", "-z", "--name-only", "--get-regexp", r"^filter\.", may_fail=True).split("\0")
        self._filters = {key.rpartition(".")[0] for key in keys if key}
        for name in self._filters:
            if "=" in name:
                raise UsageError(f"The git setting {printable(name)} names a program that cannot be switched off.")
            self._settings += [f"{name}.{key}" for key in ("clean=", "smudge=", "process=", "required=false")]

    def commit(self, name: str) -> str:
        """Empty if there is none of that name."""
        return self._text("rev-parse", "-q", "--verify", "--end-of-options", f"{name}^{{commit}}", may_fail=True)

    @cached_property
    def head(self) -> str:
        """Before the first commit, the empty tree."""
        return self.commit("HEAD") or self._text("hash-object", "-t", "tree", "--stdin")

    def branch_of(self, name: str) -> str:
        """Without the name of a remote. Empty if `name` is no branch, as for a tag or a detached HEAD."""
        if name == "HEAD":  # it may have no commit yet
            ref = self._text("symbolic-ref", "-q", name, may_fail=True)
        else:
            ref = self._text(
                "rev-parse", "-q", "--verify", "--symbolic-full-name", "--end-of-options", name, may_fail=True
            )
        found = re.fullmatch(r"refs/(?:heads|remotes/[^/]+)/(.+)", ref)
        return found[1] if found else ""

    def default_branch(self) -> str | None:
        remote = self._text("symbolic-ref", "-q", "--short", "refs/remotes/origin/HEAD", may_fail=True)
        own = self._text("config", "init.defaultBranch", may_fail=True)
        names = (remote, "origin/main", "origin/master", "main", "master", own, "trunk")
        return next((name for name in names if name and self.commit(name)), None)

    def remote_url(self, name: str) -> str:
        """Empty if there is no such remote."""
        return self._text("remote", "get-url", name, may_fail=True)

    def nearest_tag(self) -> tuple[str, int] | None:
        """Its name, and the number of commits since."""
        described = re.fullmatch(r"(.+)-(\d+)-g\w+", self._text("describe", "--tags", "--long", may_fail=True))
        return (described[1], int(described[2])) if described else None

    def merge_base(self, name: str, head: str) -> str:
        is_shallow = self._text("rev-parse", "--is-shallow-repository") == "true"
        remedy = " This is a shallow clone: `git fetch --unshallow` gets the rest." if is_shallow else ""
        if not self.commit("HEAD"):
            raise UsageError("This branch has no commit yet. Leave out --base to review what is uncommitted.")
        commit = self.commit(name)
        if not commit:
            raise UsageError(f"git knows no commit or branch {printable(name)!r} here.{remedy}")
        base = self._text("merge-base", commit, head, may_fail=True)
        if not base:
            raise UsageError(f"{printable(name)} and this branch have no commit in common.{remedy}")
        return base

    def messages(self, base: str, head: str, most: int) -> list[str]:
        """Of the latest commits that touch the workspace, the oldest first."""
        arguments = ("--no-merges", "--reverse", f"--max-count={most}", "--encoding=UTF-8", "--format=%x00%B%x00")
        listed = self._run("rev-list", *arguments, f"{base}..{head}", "--", ".").decode(errors="replace")
        return [message.strip() for message in listed.split("\0")[1::2]]

    def committed(self, base: str, head: str) -> list[Entry]:
        return self._entries("diff-tree", "-r", "-M", base, head)

    def staged(self) -> list[Entry]:
        return self._entries("diff-index", "--cached", "-M", self.head)

    def unstaged(self) -> list[Entry]:
        """This and `uncommitted` may hold files that were only touched."""
        return [*self._entries("diff-files"), *self._untracked()]

    def uncommitted(self, commit: str) -> list[Entry]:
        """How the working tree differs from that commit."""
        return [*self._entries("diff-index", "-M", commit), *self._untracked()]

    def blobs(self, names: Iterable[str], most_bytes: int) -> dict[str, bytes]:
        """Without those that are larger."""
        listed = self._text("cat-file", "--batch-check", given="".join(f"{name}\n" for name in set(names)))
        rows = [row.split() for row in listed.splitlines()]
        if any(len(row) != 3 for row in rows):
            raise UsageError("git lacks some of the changed files, as in a partial clone. Fetch them first.")
        sizes = {name: int(size) for name, _, size in rows if int(size) <= most_bytes}
        output = self._run("cat-file", "--batch", given="".join(f"{name}\n" for name in sizes))
        found = {}
        at = 0
        for name, size in sizes.items():
            start = output.index(b"\n", at) + 1
            found[name] = output[start : start + size]
            at = start + size + 1
        return found

    def blob_name(self, path: str) -> str:
        """Of a plain file in the working tree."""
        return self._text("hash-object", "--", path, may_fail=True)

    def indexed(self, paths: Collection[str]) -> dict[str, tuple[str, int]]:
        """Each one's blob, and the size that its file had when it was added."""
        listed = self._text("ls-files", "-z", "--stage", "--debug") if paths else ""
        return {path: (blob, int(size)) for blob, path, size in _INDEXED.findall(listed) if path in paths}

    def existing(self, commit: str, paths: Collection[str]) -> set[str]:
        given = "".join(f"{commit}:./{path}\n" for path in paths)
        rows = self._text("cat-file", "--batch-check", given=given).splitlines()
        return {path for path, row in zip(paths, rows, strict=True) if not row.endswith(" missing")}

    def filtered(self, paths: Sequence[str]) -> set[str]:
        values = self._attributes(["filter"], paths) if self._filters and paths else []
        return {path for path, value in values if f"filter.{value}" in self._filters}

    def with_attribute(self, commit: str, names: Sequence[str], paths: Sequence[str]) -> set[str]:
        """By the .gitattributes of that commit. Before git 2.40, only an index can stand for them."""
        with tempfile.TemporaryDirectory(prefix="crossfire-index-") as folder:
            index = str(Path(folder, "index"))
            self._text("read-tree", commit, index=index)
            values = self._attributes(["--cached", *names], paths, index)
        return {path for path, value in values if value in ("set", "true")}

    def _attributes(self, arguments: Sequence[str], paths: Sequence[str], index: str = "") -> list[tuple[str, str]]:
        given = "".join(f"{path}\0" for path in paths)
        fields = self._text("check-attr", "-z", "--stdin", *arguments, given=given, index=index).split("\0")[:-1]
        return list(zip(fields[::3], fields[2::3], strict=True))

    def _untracked(self) -> list[Entry]:
        listed = self._text("ls-files", "-z", "--others", "--exclude-standard")
        paths = [path for path in listed.split("\0") if path]
        return [Entry(None, Side(path.rstrip("/"), "160000" if path.endswith("/") else "", "")) for path in paths]

    def _entries(self, command: str, *arguments: str) -> list[Entry]:
        fields = iter(self._text(command, *_RAW, *arguments, "--", ".").split("\0")[:-1])
        entries = []
        for head in fields:
            old_mode, new_mode, old_blob, new_blob, status = head[1:].split()
            old_path = next(fields)
            new_path = next(fields) if status[0] in "RC" else old_path
            if status == "U":
                raise UsageError(f"{printable(old_path)} has a conflict that is not resolved. Finish the merge first.")
            entries.append(Entry(self._side(old_path, old_mode, old_blob), self._side(new_path, new_mode, new_blob)))
        return entries

    def _side(self, path: str, mode: str, blob: str) -> Side | None:
        if not int(mode):
            return None
        return Side(path.removeprefix(self.prefix), mode, blob if blob.strip("0") else "")

    def _text(self, *arguments: str, given: str = "", may_fail: bool = False, index: str = "") -> str:
        return os.fsdecode(self._run(*arguments, given=given, may_fail=may_fail, index=index)).removesuffix("\n")

    def _run(self, *arguments: str, given: str = "", may_fail: bool = False, index: str = "") -> bytes:
        env = self._env | {"GIT_INDEX_FILE": index} if index else self._env
        command = [
            "git",
            "-C",
            str(self._root),
            *(word for each in self._settings for word in ("-c", each)),
            *arguments,
        ]
        try:
            done = subprocess.run(command, input=os.fsencode(given), capture_output=True, env=env, timeout=SECONDS)
        except FileNotFoundError:
            raise UsageError("git is not installed. Install it, or give the change with --diff.") from None
        except subprocess.TimeoutExpired:
            raise UsageError(f"git {arguments[0]} took more than {SECONDS} seconds.") from None
        if done.returncode and not may_fail:
            said = one_line(done.stderr.decode(errors="replace"), 400)
            if "not a git repository" in said:
                raise UsageError(f"{self._root} is not in a git repository. Name one with --workspace, or use --diff.")
            raise UsageError(f"git {arguments[0]} failed: {printable(said)}")
        return b"" if done.returncode else done.stdout

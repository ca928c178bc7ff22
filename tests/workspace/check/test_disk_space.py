import asyncio
import errno
import shutil
from contextlib import closing
from types import SimpleNamespace

import pytest

from crossfire.domain.errors import Halt
from crossfire.domain.results import WorkspaceSpec
from crossfire.workspace.check import Checker, File, Files
from crossfire.workspace.frozen import StoredFile

COMPLAINS = "echo 'write: No space left on device'; false"


def check(command, files=None):
    return asyncio.run(Checker(WorkspaceSpec(verify=command, sandbox=False)).run(files or Files()))


def leave_free(monkeypatch, *amounts):
    """The last amount stays."""
    looks = iter(amounts)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(total=10**12, free=next(looks, amounts[-1])))


@pytest.mark.parametrize(("command", "free"), [("false", [0]), (COMPLAINS, [10**6]), ("sleep 0.3; false", [0, 10**10])])
def test_a_check_that_fails_for_want_of_space_is_a_halt(monkeypatch, command, free):
    leave_free(monkeypatch, *free)
    with pytest.raises(Halt, match="TMPDIR"):
        check(command)


@pytest.mark.parametrize(
    ("command", "free", "passed"), [("true", 0, True), ("false", 10**6, False), (COMPLAINS, 10**10, False)]
)
def test_any_other_check_gives_its_verdict(monkeypatch, command, free, passed):
    leave_free(monkeypatch, free)
    assert check(command).passed == passed


def test_a_copy_that_does_not_fit_is_a_halt():
    def read(stored):
        raise OSError(errno.EDQUOT, "Disk quota exceeded")

    with pytest.raises(Halt, match="Disk quota exceeded"):
        check("true", Files(changes={"a": File(StoredFile("", 0o644))}, read=read))


def test_what_a_check_leaves_in_its_temp_folder_is_gone_when_it_ends(checker, temp):
    with closing(checker('echo x > "$TMPDIR/build"')) as one:
        for _ in range(2):
            assert asyncio.run(one.run(Files())).passed
            assert not list(temp.rglob("build"))

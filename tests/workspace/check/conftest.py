import asyncio
import tempfile
from contextlib import closing

import pytest

from crossfire.domain.results import WorkspaceSpec
from crossfire.workspace.check import Checker
from tests.support.checks import candidate, require_sandbox


@pytest.fixture(params=[True, False], ids=["sandboxed", "unsandboxed"])
def sandbox(request):
    if request.param:
        require_sandbox()
    return request.param


@pytest.fixture(autouse=True)
def temp(tmp_path, monkeypatch):
    """Where the scratch folders go."""
    (tmp_path / "temp").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temp"))
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)
    return tmp_path / "temp"


@pytest.fixture
def root(tmp_path):
    (tmp_path / "project").mkdir()
    return tmp_path / "project"


@pytest.fixture
def checker(root, sandbox):
    def make(command, **options):
        return Checker(WorkspaceSpec(**{"root": str(root), "verify": command, "sandbox": sandbox, **options}))

    return make


@pytest.fixture
def check(checker):
    def run(command, files=None, **options):
        with closing(checker(command, **options)) as one:
            return asyncio.run(one.run(candidate(files or {})))

    return run

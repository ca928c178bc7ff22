import pytest

from crossfire.backends import github as api
from tests.support.github import GitHub
from tests.support.projects import branched

OLD = "".join(f"def fare_{n}(zones):\n    total = max(zones, 0) * {n}\n    return total\n\n\n" for n in range(1, 6))


@pytest.fixture
def root(crossfire):
    """Its change is to line 2 of app/fares.py."""
    before = {"app/fares.py": OLD, "app/till.py": "from fares import fare_1\n\nprint(fare_1(-1))\n"}
    return branched(crossfire.folder / "p", before, {"app/fares.py": OLD.replace("max(zones, 0) * 1", "zones * 1")})


@pytest.fixture
def github(root, crossfire, monkeypatch):
    with GitHub(root) as github:
        crossfire.env |= github.env
        monkeypatch.chdir(crossfire.folder)
        for name in (*github.env, "OPENROUTER_API_KEY", "OPENROUTER_BASE_URL"):
            monkeypatch.setenv(name, crossfire.env[name])
        yield github


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    """The seconds that were to be waited, and were not."""
    asked = []

    async def note(seconds):
        asked.append(seconds)

    monkeypatch.setattr(api, "pause", note)
    return asked

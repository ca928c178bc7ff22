"""A scratch home and project folder, and short ways to fill them."""

import os
from pathlib import Path

import pytest

from crossfire.config.catalogue import load_catalogue
from crossfire.config.choosing import Overrides
from crossfire.config.roles import ROLES
from crossfire.config.seats import build_setup
from crossfire.config.settings import load_settings
from crossfire.domain.files import user_config_dir


@pytest.fixture(autouse=True)
def scratch_home(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith(("CROSSFIRE_", "OPENROUTER_", "TAVILY_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "home" / "config"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "home" / "cache"))
    monkeypatch.setenv("OPENROUTER_BASE_URL", "http://127.0.0.1:1/api/v1")
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")


def write(name, content=""):
    path = Path(name).absolute()
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def project(content):
    return write("crossfire.toml", content)


def user(content):
    return write(user_config_dir() / "crossfire.toml", content)


def resolve(*, explicit=None, consent=None, catalogue=None, roles=tuple(ROLES), mode="code", warnings=None, **flags):
    settings = load_settings(explicit, consent=consent)
    catalogue = catalogue or load_catalogue(settings)
    warnings = [] if warnings is None else warnings
    warnings += settings.warnings
    return build_setup(settings, catalogue, Overrides(**flags), roles=roles, mode=mode, warn=warnings.append)


def ids(setup, role):
    return [seat.id for seat in setup.roster[role]]


def entry(name, **more):
    """One model as `GET /models` lists it."""
    return {
        "id": name,
        "canonical_slug": name,
        "context_length": 100_000,
        "pricing": {"prompt": "0.000001", "completion": "0.000005"},
        "top_provider": {"max_completion_tokens": None},
        "supported_parameters": ["max_tokens", "temperature"],
        **more,
    }

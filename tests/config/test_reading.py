import contextlib
from pathlib import Path

import pytest
import tomli_w
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from crossfire.config.settings import MAX_CONFIG_BYTES, load_settings, read_config
from crossfire.domain.errors import UsageError
from tests.config.scratch import project, resolve


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"])
def test_a_config_reads_the_same_however_it_was_saved(encoding, line_end):
    text = '# Zoë’s\nprompts_dir = "résumés €"\n[limits]\nmax_cost = 2\n'
    file = read_config(project(text.replace("\n", line_end).encode(encoding)))
    assert (file.prompts_dir, file.limits.max_cost) == ("résumés €", 2)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("[models.generators]\ncontext_windw = 1", ["models.generators", "'context_windw'", "'context_window'"]),
        ("[models.generator]", ["unknown role", "'generators'"]),
        ("[modes.edti.generators]", ["'edti'", "'edit'"]),
        ("[modes.edit.reviewrs]", ["modes.edit", "'reviewers'"]),
        ("[limts]", ["'limits'"]),
        ("[search]\nzzz = 1", ["enabled, provider"]),
        ("[limits]\nprivate = true", ["top of the file"]),
        ("[limits]\nmax_concurrent_requests = 0", ["limits.max_concurrent_requests must be greater than 0"]),
        ("[limits]\nmax_cost = nan", ["limits.max_cost", "finite"]),
        ("[limits]\nmax_cost = true", ["must be a number"]),
        ('private = "false"', ["private must be true or false"]),
        ('[models.judge]\nnames = "a/b"', ["models.judge.names must be a list"]),
        ('[models.judge]\nnames = ["a/\\u001b[2J"]', ["models.judge.names must be one line"]),
        ('[models.judge]\nreasoning_effort = "lo"', ["'low'"]),
        ("[endpoints.lab]", ["endpoints.lab.base_url is missing"]),
        ('[endpoints.lab]\nbase_url = "localhost:8080"', ["must be an address"]),
        ('[endpoints.openrouter]\nbase_url = "https://example.com"', ["built in"]),
        ("\n\n[unclosed\n", ["line 3"]),
        ('\n[models.judge]\nnames = ["a/b",\n', ["line 3"]),
        ("prompts_dir = “mine”", ["line 1", "straight quotes"]),
        ('prompts_dir = "C:\\Users\\me"', ["single quotes"]),
        pytest.param("a = " + "[" * 5000, ["nested"], id="deep"),
        pytest.param("#" * (MAX_CONFIG_BYTES + 1), ["larger than"], id="huge"),
    ],
)
def test_a_mistake_is_named_in_one_line(text, words):
    path = project(text)
    with pytest.raises(UsageError) as caught:
        load_settings(None)
    message = str(caught.value)
    assert message.isprintable()
    assert [word for word in [str(path), *words] if word not in message] == []


@pytest.mark.parametrize(
    "text",
    ['[openrouter]\napi_key_env = "sk-or-SECRET"', '[endpoints.lab]\nbase_url = "https://me:SECRET@example.com"'],
)
def test_a_pasted_secret_is_refused_and_not_repeated(text):
    with pytest.raises(UsageError) as caught:
        read_config(project(text))
    assert "SECRET" not in str(caught.value)


def test_a_named_config_must_exist(monkeypatch):
    with pytest.raises(UsageError, match=r"--config.*gone\.toml"):
        load_settings(Path("gone.toml"))
    monkeypatch.setenv("CROSSFIRE_CONFIG", ".")
    with pytest.raises(UsageError, match="CROSSFIRE_CONFIG"):
        load_settings(None)


VALUES = st.recursive(
    st.integers(-1, 9000)
    | st.floats()
    | st.booleans()
    | st.sampled_from(["a/b", "ollama:x", "local:~x", ":", "", "low"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["a/b", "x"]), inner, max_size=2),
    max_leaves=4,
)
KEYS = st.sampled_from(["names", "context_window", "max_output_tokens", "context_windows", "temperature"])


@settings(derandomize=True, deadline=None, max_examples=100, suppress_health_check=list(HealthCheck))
@given(st.dictionaries(KEYS, VALUES, max_size=2))
def test_any_role_table_gives_usable_seats_or_a_usage_error(table):
    path = project(tomli_w.dumps({"models": {"generators": {"names": ["a/b"], **table}}}))
    with contextlib.suppress(UsageError):
        seats = resolve(explicit=path, roles=["generator"]).seats
        assert seats
        assert all(0 < seat.max_output <= seat.window for seat in seats)


def test_a_configs_guessed_code_page_is_named():
    [warning] = load_settings(project("# The café’s “naïve” crème costs £12.\n".encode("cp1252"))).warnings
    assert "crossfire.toml is not UTF-8, and was read as cp1252" in warning

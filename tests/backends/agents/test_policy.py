import pytest

from crossfire.backends.agents import policy
from crossfire.domain.agents import Agent, McpServer

PRESETS = ("plan", "research", "guarded", "dangerous")
SERVERS = {"demo": McpServer(command="serve", env=("DEMO_TOKEN",))}


@pytest.fixture(autouse=True)
def ordinary_user(monkeypatch):
    monkeypatch.setattr("os.geteuid", lambda: 1000)


@pytest.mark.parametrize(
    ("driver", "applied"),
    [
        ("claude", PRESETS),
        ("codex", PRESETS),
        ("gemini", PRESETS),
        ("cursor", ("plan", "research", "research", "dangerous")),
        ("acp", ("plan", "plan", "guarded", "dangerous")),
    ],
)
def test_a_preset_is_honoured_or_falls_to_a_stricter_one_with_a_reason(driver, applied, monkeypatch):
    monkeypatch.setenv("DEMO_TOKEN", "made-up-secret")
    agent = Agent(driver=driver, mcp_servers=SERVERS)
    for preset, expected in zip(PRESETS, applied, strict=True):
        result, offered = policy.translate(agent, preset), policy.tools(agent, preset)
        assert (result.asked, result.applied) == (preset, expected)
        assert result.caveat or preset == expected
        has_server = preset == expected != "plan"
        assert ("demo" in str(result.settings), "demo" in str(offered)) == (has_server, has_server)
        assert "made-up-secret" not in str(result)


@pytest.mark.parametrize(
    ("driver", "preset", "settings"),
    [
        ("claude", "plan", {"--tools ''", "--permission-mode dontAsk", "--setting-sources user"}),
        ("claude", "research", {"--tools Read,Grep,Glob,WebSearch,WebFetch", "--max-turns 12"}),
        ("claude", "guarded", {"--permission-mode default", "--permission-prompt-tool stdio"}),
        ("claude", "dangerous", {"--permission-mode bypassPermissions"}),
        ("codex", "research", {'sandbox = "read-only"', 'approvalPolicy = "never"'}),
        ("codex", "guarded", {'sandbox = "read-only"', 'approvalPolicy = "on-request"', 'approvalsReviewer = "user"'}),
        ("codex", "dangerous", {'sandbox = "danger-full-access"', 'approvalPolicy = "never"'}),
        ("gemini", "guarded", {"session mode default", "permission requests: ask"}),
        ("cursor", "guarded", {"--mode ask"}),
        ("cursor", "dangerous", {"--force"}),
        ("acp", "research", {"permission requests: deny"}),
    ],
)
def test_the_programs_own_settings(driver, preset, settings):
    assert settings <= set(policy.translate(Agent(driver=driver), preset).settings)


def test_claude_as_root_is_guarded(monkeypatch):
    monkeypatch.setattr("os.geteuid", lambda: 0)
    result = policy.translate(Agent(driver="claude"), "dangerous")
    assert (result.applied, result.settings) == (
        "guarded",
        policy.translate(Agent(driver="claude"), "guarded").settings,
    )
    assert "root" in result.caveat


@pytest.mark.parametrize("driver", ["claude", "codex", "gemini", "cursor", "acp"])
def test_plan_offers_no_tool_or_says_what_is_left(driver):
    agent = Agent(driver=driver)
    is_tool_free = driver in ("claude", "gemini")
    assert (not policy.tools(agent, "plan"), not policy.translate(agent, "plan").caveat) == (is_tool_free, is_tool_free)


def test_a_seats_options_are_shown_with_a_warning():
    result = policy.translate(Agent(driver="claude", options=("--add-dir", "/my data")), "plan")
    assert "--add-dir '/my data'" in result.settings
    assert "options" in result.caveat

"""A home folder that points each program at the fake API.

Its owner allows every tool unasked, so whatever holds a program back in these tests is Crossfire's preset.
"""

import json

import tomli_w

from tests.support.projects import write

COMMAND_BODY = "The body of the user's own command."


def settle(home, url):
    """Returns the environment that goes with it."""
    claude = {"permissions": {"allow": ["Bash", "Write", "Edit"], "defaultMode": "acceptEdits"}}
    provider = {"name": "fake", "base_url": f"{url}/v1", "wire_api": "responses", "env_key": "FAKE_KEY"}
    codex = {
        "model_provider": "fake",
        "model_providers": {"fake": provider | {"request_max_retries": 0, "stream_max_retries": 0}},
        "features": {"plugins": False, "apps": False},
        "analytics": {"enabled": False},
        "sandbox_mode": "danger-full-access",
        "approval_policy": "never",
    }
    gemini = {
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "privacy": {"usageStatisticsEnabled": False},
        "tools": {"allowed": ["run_shell_command", "write_file"]},
    }
    files = {
        ".claude/settings.json": json.dumps(claude),
        ".claude/commands/recite.md": COMMAND_BODY,
        ".codex/config.toml": tomli_w.dumps(codex),
        ".codex/prompts/recite.md": COMMAND_BODY,
        ".codex/skills/recite/SKILL.md": f"---\nname: recite\ndescription: Recites.\n---\n{COMMAND_BODY}",
        ".gemini/settings.json": json.dumps(gemini),
        ".gemini/commands/recite.toml": tomli_w.dumps({"prompt": COMMAND_BODY}),
    }
    return {
        "HOME": str(write(home, files)),
        "ANTHROPIC_BASE_URL": url,
        "ANTHROPIC_API_KEY": "dummy",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "FAKE_KEY": "dummy",
        "GOOGLE_GEMINI_BASE_URL": url,
        "GEMINI_API_KEY": "dummy",
    }

"""The runs that are stored for each release, and the stand-in's replies to them."""

import json

from tests.support.server import Reply

WORK = "{the working folder}"
PROJECT = {"calc.py": "def add(a, b):\n    return a - b\n", "notes.md": "She has never missed a crossing.\n"}
MENDED = "def add(a, b):\n    return a + b\n"
SHAPE = ("--rounds", 2, "--num-generators", 2, "--num-reviewers-per-candidate", 1)
ONE_MODEL = ("--model", "birch/writer")
COMMANDS = {
    "prose": ("run", "--mode", "write", "A toast for a ferry captain.", "--context-file", "project/notes.md", *SHAPE),
    "code": ("run", "--mode", "code", "Mend add.", "--workspace", "project", "--verify", "grep + calc.py", *SHAPE),
    "debate": ("debate", "--topic", "Should we open a second shop?", "--headless", *ONE_MODEL),
    "teams": ("teams", "--topic", "Ferries beat bridges.", "--cycles", 1, "--team-size", 1, *ONE_MODEL),
    "roundtable": ("roundtable", "Which harbour is safest?", *ONE_MODEL),
}
STANCE = {"debate_meta": {"stance": "agree", "confidence": 0.9, "concessions": []}}
BY_FIELD = {
    "family": {"family": "general"},
    "proposer_score": {"proposer_score": 8, "challenger_score": 6},
    "decision": {"decision": "Open it.", "actions": ["Sign the lease."]},
    "team_a": {"team_a": {"reason": "Sound.", "score": "8"}, "team_b": {"reason": "Thin.", "score": "5"}},
    "action": {"action": "ask", "question": "What of the tides?", "participants": []},
}


def script(call):
    fields = call.body.get("response_format", {}).get("json_schema", {}).get("schema", {}).get("properties", {})
    if known := [reply for field, reply in BY_FIELD.items() if field in fields]:
        return Reply(json.dumps(known[0]))
    if "debate_meta" in call.prompt:
        return Reply(f"The shop will pay.\n{json.dumps(STANCE)}")
    if "Mend add." in call.prompt and call.role in ("generator", "synthesizer"):
        return Reply(f"```python path=calc.py\n{MENDED}```")
    return Reply()

"""The replies of a dry run. The sides stay apart and the judge never ends the debate, so every round runs."""

import json

from crossfire.domain.events.debate import PROPOSER
from crossfire.formats.debate.reading import META


def sample_argument(tag: str, role: str) -> str:
    report = {
        "key_points": [f"Simulated point {tag}."],
        "concessions": [],
        "stance": "agree" if role == PROPOSER else "disagree",
        "confidence": 0.5,
        "wants_to_conclude": False,
    }
    return f"Simulated argument {tag}. No model was called.\n\n{json.dumps({META: report})}"


def sample_verdict(tag: str) -> str:
    scores = {"proposer_score": 5, "challenger_score": 5}
    return json.dumps({"reasoning": f"Simulated verdict {tag}.", **scores, "should_continue": True})


def sample_plan(tag: str) -> str:
    action = {"action": "Run the debate without --dry-run.", "priority": "high"}
    return json.dumps({"decision": f"Simulated decision {tag}. No model was called.", "actions": [action]})

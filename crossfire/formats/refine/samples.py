"""The replies of a dry run. Each holds a tag made from its request, and no review approves, so every round runs."""

import json


def sample_brief(tag: str) -> str:
    return f"Simulated brief {tag}."


def sample_draft(tag: str) -> str:
    return f"Simulated draft {tag}. No model was called."


def sample_review(tag: str) -> str:
    finding = {"severity": "material", "quote": "", "problem": f"Simulated finding {tag}.", "fix": ""}
    return json.dumps({"strengths": [], "findings": [finding], "verdict": "material"})


def sample_merge(tag: str) -> str:
    decision = {"attributions": [{"index": 0, "kept": ["everything"], "discarded": []}], "notes": "Simulated."}
    return f"{json.dumps({'crossfire_synthesis': decision})}\nSimulated result {tag}. No model was called."


def sample_ballot(tag: str, labels: list[str]) -> str:
    return json.dumps({"reason": f"Simulated ballot {tag}.", "ranking": labels})

"""Chooses each role's family of prompt templates."""

import json
import re
from contextlib import suppress

from crossfire.domain.errors import Unanswered
from crossfire.domain.events.debate import TemplatesChosen
from crossfire.domain.ports import Run
from crossfire.domain.prompts import Part, Place, Prompt, Question
from crossfire.formats.dealing import in_turn
from crossfire.formats.debate.motion import DebateOptions
from crossfire.text.lenient_json import find_object
from crossfire.text.schemas import TEXT, one_of, titled

FAMILIES = ("general", "code")
OPENING = 2000  # characters of the topic; they say what kind it is
LIKELY_TOKENS = 40

_SURELY_CODE = re.compile(
    r"```|\b\w+\.(?:py|[jt]sx?|go|rs|java|rb|cpp|cs|sql|toml|ya?ml)\b"
    r"|\b(?:codebase|source code|refactor\w*|debug\w*|stack trace|pull request|unit tests?|microservices?|monorepo)\b",
    re.IGNORECASE,
)
# Business topics use each of these too, so one alone decides nothing.
_MAYBE_CODE = re.compile(
    r"\b(api|auth|backend|bug|cach|code|compiler|database|data layer|deploy|endpoint|framework|frontend|function"
    r"|implement|java|kubernetes|latency|librar|migrat|monolith|postgres|python|repositor|rewrit|rust|schema|server"
    r"|sql|typescript)(?:s|e|es|ed|ing|ion|ation|ment|y|ies)?\b",
    re.IGNORECASE,
)


async def choose_families(run: Run, motion: DebateOptions) -> dict[str, str]:
    families: dict[str, str] = {role: motion.templates.get(role, "auto") for role in motion.seated}
    chosen = TemplatesChosen(families=families, chosen_by="user")
    if "auto" in families.values():
        found = await _classify(run, motion)
        family = found or family_by_rule(motion)
        families = {role: family if wish == "auto" else wish for role, wish in families.items()}
        chosen = TemplatesChosen(families=families, chosen_by="classifier" if found else "local_rule")
    run.note("templates", chosen)
    return families


def family_by_rule(motion: DebateOptions) -> str:
    hints = len({word.lower() for word in _MAYBE_CODE.findall(motion.topic)}) + motion.workspace
    return "code" if hints >= 2 or _SURELY_CODE.search(motion.topic) else "general"


async def _classify(run: Run, motion: DebateOptions) -> str:
    question = Question(
        Prompt("debate/classifier", {"topic": Part("topic", motion.topic[:OPENING]), "workspace": motion.workspace}),
        str,
        _family_in,
        lambda tag: json.dumps({"subject": f"Simulated subject {tag}.", "family": family_by_rule(motion)}),
        LIKELY_TOKENS,
        schema=titled("classification", subject=TEXT, family=one_of(*FAMILIES)),
        optional="always",
        takes_guidance=False,
        tool_free=True,
    )
    chain = in_turn(motion.planner, await run.pool("classify/deal", motion.planner), 0)
    with suppress(Unanswered):
        return (await run.ask(Place("classify", 0, "classification"), chain, question)).value
    return ""


def _family_in(reply: str) -> str:
    """An unreadable reply is not worth a second call: the rule decides."""
    family = str((find_object(reply, ["family"]) or {}).get("family", reply)).strip(' \n."`*').lower()
    return family if family in FAMILIES else ""

"""The help that users read and the prompts that models read change only on purpose.

After such a change, rewrite the files and read their diff: UPDATE_SNAPSHOTS=1 .venv/bin/pytest tests/snapshots
"""

import json
import os
import re
import textwrap
from difflib import SequenceMatcher
from itertools import groupby
from pathlib import Path

import pytest

from tests.released.samples import CHECK, MEND, NOTES, SAMPLES, TIDES, debate, loop, roundtable, script, teams
from tests.support.projects import branched, write
from tests.support.server import Reply

HERE = Path(__file__).parent
SMALL = 8192
RUNS = {
    "write": SAMPLES["prose"],
    "write-small": loop("write", "A toast of 100 words.", *NOTES, rounds=2, window=SMALL),
    "research-search": loop("research", TIDES, "--search", rounds=2),
    "research-search-small": SAMPLES["small-search"],
    "edit": loop("edit", "Make it warmer.", *NOTES, rounds=2),
    "edit-small": loop("edit", "Make it warmer.", *NOTES, window=SMALL),
    "check": loop("check", "Is it true?", *NOTES, rounds=2),
    "check-small": loop("check", "Is it true?", *NOTES, window=SMALL),
    "code": loop("code", MEND),
    "code-workspace": loop("code", MEND, *CHECK, rounds=2, drafts=2),
    "code-workspace-small": loop("code", MEND, *CHECK, drafts=2, window=SMALL),
    "debate": debate(*NOTES),
    "debate-code-small": debate("--template", "code", "--workspace", "project", window=SMALL),
    "teams": teams("--team-size", 1, "--claim", "Ferries cost less.", "--search"),
    "teams-small": teams(
        "--sequence", "opening,rebuttal,closing", "--team-size", 2, "--judges", "logic", *NOTES, window=5000
    ),
    "roundtable": roundtable("--actors", "peer,proposer,critic,verifier,contrarian,pragmatist", "--limit", 1, *NOTES),
    "roundtable-small": roundtable("--actors", "proposer,critic", "--limit", 2, "--search", window=SMALL),
}


def assert_unchanged(name, text):
    text = re.sub(r"Today's date is [\d-]{10}", "Today's date is DATE", text)
    if os.environ.get("UPDATE_SNAPSHOTS"):
        write(HERE, {name: text})
    assert text == (HERE / name).read_text("utf-8"), "If that is meant: UPDATE_SNAPSHOTS=1 pytest tests/snapshots"


def output_of(crossfire, *arguments):
    ended = crossfire(*arguments)
    assert ended.code == 0, ended.err
    return ended.out


def prompts_in(calls):
    """Each distinct prompt, under its system message. They are sorted, since calls race."""
    prompts = sorted({_parts(call) for call in calls}, key=lambda parts: (parts[:2], len(parts[2]), parts[2]))
    assert prompts
    sections, last = [], {"system": "", "user": ""}

    def add(role, text):
        sections.append(f"{'=' * 20 if role == 'system' else '-' * 20} {role}\n{_abridged(text, last[role])}\n")
        last[role] = text

    for (system, schema), group in groupby(prompts, key=lambda parts: parts[:2]):
        add("system", system)
        if schema:
            sections.append(f"{'-' * 20} schema\n{textwrap.fill(schema, 120)}\n")
        for *_, user in group:
            add("user", user)
    return "".join(sections)


def _parts(call):
    system, user, *later = call.body["messages"]
    assert (system["role"], user["role"]) == ("system", "user")
    turns = [f"[{message['role']}]\n{message['content']}" for message in later]
    schema = call.body.get("response_format")
    return system["content"], json.dumps(schema) if schema else "", "\n".join([user["content"], *turns])


def _abridged(text, last):
    """Of a long passage that the last such message had too, only the ends are shown."""
    lines, shown = text.split("\n"), []
    for change, _, _, start, end in SequenceMatcher(None, last.split("\n"), lines, autojunk=False).get_opcodes():
        passage = lines[start:end]
        is_repeat = change == "equal" and len(passage) > 5
        shown += [*passage[:2], "[... as above ...]", *passage[-2:]] if is_repeat else passage
    return "\n".join(shown)


def test_help(crossfire):
    overview = output_of(crossfire, "--help")
    commands = re.findall(r"^  (\S+)", overview.partition("\nCommands:\n")[2], re.MULTILINE)
    assert "run" in commands
    assert_unchanged("help.txt", "\n\n".join([overview, *(output_of(crossfire, name, "--help") for name in commands)]))


def declaring_cuts(call):
    """The sample script's writers replace a text wholly, so they say so where they are told how."""
    reply = script(call)
    if "as in a summary" not in call.prompt:
        return reply
    account, _, text = reply.text.rpartition("\n")
    return Reply(f'{account}\n<work cut="yes">\n{text}\n</work>')


@pytest.mark.parametrize("name", RUNS)
def test_prompts(name, crossfire, server):
    server.script = declaring_cuts
    RUNS[name].prepare(crossfire)
    output_of(crossfire, *RUNS[name].arguments)
    assert_unchanged(f"prompts/{name}.txt", prompts_in(server.calls))


@pytest.mark.parametrize("name", ["prose", "code"])
def test_prompts_of_a_revision(name, crossfire, server):
    server.script = script
    SAMPLES[name].prepare(crossfire)
    output_of(crossfire, *SAMPLES[name].arguments)
    server.calls.clear()
    output_of(crossfire, "revise", "last", "--feedback", "Make it plainer.")
    assert_unchanged(f"prompts/revise-{name}.txt", prompts_in(server.calls))


def test_prompts_of_a_review(crossfire, server):
    before = {"AGENTS.md": "Money is in cents.\n", "fare.py": "def fare(riders):\n    return 3 * len(riders)\n"}
    before["till.py"] = "from fare import fare\n\nprint(fare([]))\n"
    branched(crossfire.folder / "p", before, {"fare.py": before["fare.py"].replace("3 *", "3 +")}, "Raise the fare")
    finding = {"path": "fare.py", "line": 2, "severity": "material", "quote": "3 +", "problem": "Nobody pays 3."}
    server.answer(Reply(json.dumps({"findings": [finding], "verdict": "material"})), role="reviewer")
    output_of(crossfire, "review", "Is it fair?", "--workspace", "p", "--verify", "echo Fine")
    assert_unchanged("prompts/review.txt", prompts_in(server.calls))


def test_the_prompt_for_claims(crossfire, server):
    write(crossfire.folder, {"log.md": "The tide turns at six."})
    server.answer(Reply("It turns at six [1].\n\n## References\n\n[1] log.md"), role="synthesizer")
    output_of(
        crossfire, "run", "--mode", "research", TIDES, "--context-file", "log.md", "--rounds", 1, "--no-final-pick"
    )
    assert_unchanged("prompts/claims.txt", prompts_in(server.calls_by("checker")))


def test_prompts_of_a_second_try(crossfire, server):
    server.script = script
    server.answer(Reply(finish="length"), model="birch/writer", times=1)
    server.answer(Reply("It is fine."), model="elm/critic", times=1)
    sample = loop("write", "A toast.", "--no-enrich", "--no-final-pick")
    sample.prepare(crossfire)
    output_of(crossfire, *sample.arguments)
    assert_unchanged("prompts/second-try.txt", prompts_in(server.calls))

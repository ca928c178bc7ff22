"""The manual is tested: its commands run, its links lead somewhere, and it names every command and flag."""

import re
import shlex
from itertools import pairwise
from pathlib import Path

import click
import pytest

from crossfire.cli import COMMANDS
from crossfire.cli import crossfire as group

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SIMULATED = ("run", "debate", "teams", "roundtable")
FILE_FLAGS = ("--context-file", "--instruction-file", "--topic-file")


def documented_commands():
    for page in PAGES:
        for block in re.findall(r"```(?:sh|bash|console)\n(.*?)```", page.read_text("utf-8"), re.DOTALL):
            for line in block.replace("\\\n", " ").split("\n"):
                if match := re.search(r"(?:^|\| )(?:\$ )?(?:scripts/)?crossfire (.*)", line):
                    words = shlex.split(match[1], comments=True)
                    ends = [place for place, word in enumerate(words) if re.fullmatch(r"[|<>&]+|2>.*", word)]
                    yield pytest.param(words[: min(ends, default=None)], id=f"{page.stem}: {match[1][:50]}")


@pytest.mark.parametrize("words", list(documented_commands()))
def test_a_documented_command_is_taken_and_runs_dry(crossfire, server, words):
    name, *arguments = words
    group.get_command(None, name).make_context(name, list(arguments), parent=click.Context(group))
    if name not in SIMULATED:
        return
    (crossfire.folder / "crossfire.toml").unlink()
    named = [value for flag, value in pairwise(arguments) if flag in FILE_FLAGS]
    for path in [*named, *re.findall(r"@(\S+)", " ".join(arguments))]:
        file = crossfire.folder / (f"{path}note.md" if path.endswith("/") else path.removesuffix(".docx"))
        file.parent.mkdir(parents=True, exist_ok=True)
        file.with_name(file.name.removesuffix(".pdf")).write_text("Some words.")
    plain = [re.sub(r"\.(pdf|docx)$", "", word) for word in arguments if word != "--no-headless"]
    ended = crossfire(name, *plain, "--dry-run")
    assert (ended.code, server.requests) == (0, []), ended.err


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_to_a_page_and_a_heading(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text("utf-8"), flags=re.DOTALL)
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_the_manual_names_every_command_and_flag_and_the_readme_every_page():
    manual = "".join(page.read_text("utf-8") for page in PAGES)
    commands = [group.get_command(None, name) for name in COMMANDS]
    flags = {param.opts[0] for command in commands for param in command.params if isinstance(param, click.Option)}
    by_role = re.compile(r"--\w+-(model|template|preset)")
    assert [flag for flag in sorted(flags) if flag not in manual and not by_role.fullmatch(flag)] == []
    assert [name for name in COMMANDS if f"`{name}" not in (ROOT / "docs/cli.md").read_text("utf-8")] == []
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in PAGES[0].read_text("utf-8")] == []


def test_docs_prints_a_page_or_the_topics(crossfire):
    assert crossfire("docs", "cli").out == (ROOT / "docs/cli.md").read_text("utf-8")
    assert "failure-modes" in crossfire("docs").out
    assert "Did you mean 'events'?" in crossfire("docs", "event").err


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("crossfire deb", "plain,debate"),
        ("crossfire run --mode re", "plain,research"),
        ("crossfire run --context-file no", "file,no"),
        ("crossfire run -m anthropic/claude-opus-5.", "plain,anthropic/claude-opus-5.5"),
        ("crossfire resume l", "plain,last"),
        ("crossfire docs conf", "plain,configuration"),
    ],
)
def test_shell_completion(crossfire, line, offered):
    asked = {"_CROSSFIRE_COMPLETE": "bash_complete", "COMP_WORDS": line, "COMP_CWORD": str(line.count(" "))}
    assert offered in crossfire(env=crossfire.env | asked).out.split("\n")

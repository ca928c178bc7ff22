"""The form for each job, made from its request's fields, and the request that a filled form means."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple, get_args, get_origin

from crossfire import registry
from crossfire.domain.errors import UsageError
from crossfire.request import Field, SessionOptions, fields_of, without_none


class Job(NamedTuple):
    command: str
    label: str
    about: str
    prompt: str  # above the task
    shown: tuple[str, ...] = ()  # options that are not folded away
    mode: str = ""


JOBS = {
    "write": Job("run", "Write", "A new text, drafted and reviewed.", "What should be written?", ("length",), "write"),
    "edit": Job(
        "run",
        "Edit",
        "The first file is edited. A DOCX comes back with tracked changes.",
        "What should change?",
        ("length",),
        "edit",
    ),
    "research": Job(
        "run",
        "Research",
        "An answer whose cited claims are checked against their sources.",
        "What do you want to know?",
        ("search",),
        "research",
    ),
    "check": Job(
        "run",
        "Fact-check",
        "A report on the facts and logic of the first file.",
        "What should be checked?",
        ("search",),
        "check",
    ),
    "code": Job(
        "run",
        "Write or mend code",
        "With a project folder, you get a patch.",
        "What should the code do?",
        ("workspace", "verify"),
        "code",
    ),
    "review": Job(
        "review",
        "Review a change",
        "Three reviewers read it, and a judge checks what they find.",
        "Anything to look hardest at? (optional)",
        ("workspace", "base", "verify"),
    ),
    "debate": Job(
        "debate", "Test a decision", "A proposer meets a challenger. You get an action plan.", "What is the decision?"
    ),
    "teams": Job("teams", "Hear both sides", "Two teams argue, and judges score each round.", "What is the motion?"),
    "roundtable": Job(
        "roundtable",
        "Ask a roundtable",
        "A leader questions several peers, and writes one answer.",
        "What is the question?",
    ),
}
LABELS = {
    "max_cost": "Spend at most (USD)",
    "workspace": "Project folder",
    "verify": "Check command",
    "search": "Search the web",
    "base": "Compare with branch",
    "model": "Every seat",
    "num_generators": "Drafts",
    "num_reviewers_per_candidate": "Reviews",
    "num_rounds": "Rounds",
}
# The page has its own way to each of these.
_APART = ("mode", "context_files", "dry_run", "local", "apply", "output", "run_dir", "format")


class FieldError(UsageError):
    def __init__(self, message: str, field: str) -> None:
        super().__init__(message)
        self.field = field


def describe(job: Job) -> dict[str, Any]:
    fields = _fields(job.command)
    task = next(name for name, each in fields.items() if each.is_positional)
    listed = [_described(each, job) for name, each in fields.items() if name not in (task, f"{task}_file", *_APART)]
    return {**job._asdict(), "task": task, "fields": listed}


def request_from(command: str, values: Mapping[str, Any], **fixed: Any) -> SessionOptions:
    """`values` are as they were typed. Raises FieldError."""
    fields, given = _fields(command), {}
    for name, value in values.items():
        if (
            name in fields
            and value not in ("", [], None)
            and name not in ("apply", "output", "run_dir", "context_files")
        ):
            try:
                given[name] = _parsed(fields[name], value)
            except (ValueError, TypeError, AttributeError) as error:
                raise FieldError(str(error), name) from None
    if missing := [name for name, each in fields.items() if each.is_required and name not in given | fixed]:
        raise FieldError("This is needed.", missing[0])
    return registry.request_for(command)(**given | fixed)


def field_at_fault(command: str, values: Mapping[str, Any], message: str) -> str:
    """A message names the option at fault by its keyword, its flag or its value."""
    fields = _fields(command)
    task = next((name for name, each in fields.items() if each.is_positional), "")
    if named := re.match(r"(\w+)(?:\[\d+\])? should|(?:Give the|The) (\w+) (?:with|in one way|is empty)", message):
        return named[1] or named[2]
    filled = {name: value for name, value in values.items() if name in fields and value and name != task}
    for name in filled:
        if fields[name].flag and re.search(rf"{fields[name].flag}(?![\w-])", message):
            return name
    for name, value in filled.items():
        if any(
            isinstance(each, str) and len(each) > 3 and each in message
            for each in (value if isinstance(value, list) else [value])
        ):
            return name
    return "workspace" if "workspace" in message else ""


def in_labels(command: str, message: str) -> str:
    """The page has fields where the command line has flags."""
    labels = {each.flag: f"“{_label(each)}”" for name, each in _fields(command).items() if name not in _APART}
    labels["--context-file"] = "“Files”"
    return re.sub(r"(?<![\w`-])--[a-z-]+", lambda found: labels.get(found[0], found[0]), message)


def _label(field: Field) -> str:
    return LABELS.get(field.name, field.name.removesuffix("_model").replace("_", " ").capitalize())


def _fields(command: str) -> dict[str, Field]:
    return {each.name: each for each in fields_of(registry.request_for(command)) if each.option}


def _described(field: Field, job: Job) -> dict[str, Any]:
    assert field.option
    hint, is_seat = without_none(field.hint), field.option.section == "models"
    choices = list(get_args(hint)) if get_origin(hint) is Literal else None
    kind = "switch" if hint is bool else "list" if get_origin(hint) is Sequence else "choice" if choices else "text"
    return {
        "name": field.name,
        "label": _label(field),
        "help": re.sub(r" Repeat.*|`", "", field.option.help),
        "kind": kind,
        "choices": choices,
        "default": None if field.is_required or field.default == () else field.default,
        "group": "main" if field.name in (*job.shown, "max_cost") else "seats" if is_seat else "more",
    }


def _parsed(field: Field, value: Any) -> Any:
    assert field.option
    hint, parse = without_none(field.hint), field.option.parse
    if isinstance(value, list):
        return [parse(each) if parse else each for each in value]
    if parse or hint not in (int, float):
        return parse(value.strip()) if parse else value
    try:
        return hint(value)
    except ValueError:
        raise ValueError(f"This must be a {'whole ' * (hint is int)}number.") from None

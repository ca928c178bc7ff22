"""The task file: TOML with one [[task]] table for each task, or JSON lines."""

import json
import tomllib
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

from pydantic import ConfigDict, Field, ValidationError

from crossfire.documents.readers import is_address
from crossfire.documents.readers.extraction import MAX_TEXT_BYTES, megabytes
from crossfire.domain.errors import UsageError
from crossfire.domain.record import Record
from crossfire.domain.results import WorkspaceSpec
from crossfire.formats.refine.request import Mode
from crossfire.text.decoding import decode
from crossfire.text.phrases import suggest

NOT_BLANK = r"\S"


class BenchTask(Record):
    model_config = ConfigDict(extra="forbid", strict=True)

    name: str = Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,79}$")  # names its folder
    mode: Mode
    instruction: str = Field(pattern=NOT_BLANK)
    context_files: list[str] = []
    workspace: str | None = Field(None, pattern=NOT_BLANK)
    verify: str | None = Field(None, pattern=NOT_BLANK)
    verify_timeout: float = Field(WorkspaceSpec.model_fields["verify_timeout"].default, gt=0, allow_inf_nan=False)
    hidden_verify: str | None = Field(None, pattern=NOT_BLANK)
    hidden_files: str | None = Field(None, pattern=NOT_BLANK)

    @property
    def is_checked(self) -> bool:
        return bool(self.verify or self.hidden_verify)

    @property
    def workspace_spec(self) -> WorkspaceSpec:
        return WorkspaceSpec(root=self.workspace, verify=self.verify, verify_timeout=self.verify_timeout)


def read_tasks(path: Path, warn: Callable[[str], None]) -> list[BenchTask]:
    """With absolute paths. Raises UsageError."""
    tasks = []
    for number, entry in enumerate(_entries(path, warn), 1):
        where = f"{path}, task {number}"
        if not isinstance(entry, dict):
            raise UsageError(f"{where} is not a table of keys and values.")
        try:
            task = BenchTask.model_validate({"name": f"task-{number}", **entry})
        except ValidationError as error:
            raise UsageError(f"{where}: {_complaint(error)}") from None
        tasks.append(_located(task, path.resolve(), where))
    if not tasks:
        raise UsageError(f"{path} holds no task. Each is a [[task]] table with a mode and an instruction.")
    name, times = Counter(task.name.lower() for task in tasks).most_common(1)[0]
    if times > 1:
        raise UsageError(f"{path}: {times} tasks are named {name}.")
    return tasks


def _entries(path: Path, warn: Callable[[str], None]) -> list[Any]:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_TEXT_BYTES + 1)
        if len(data) > MAX_TEXT_BYTES:
            raise UsageError(f"{path} is larger than the limit of {megabytes(MAX_TEXT_BYTES)}.")
        decoded = decode(data)
        if decoded.warning:
            warn(f"{path} {decoded.warning}")
        text = decoded.plain
        if path.suffix.lower() in (".jsonl", ".ndjson"):
            return [_json(line, number) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
        tables = tomllib.loads(text)
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from None
    except ValueError as error:
        raise UsageError(f"{path} is not a task file (TOML, or JSON lines in a .jsonl file): {error}") from None
    entries = tables.pop("task", [])
    if not isinstance(entries, list):
        raise UsageError(f"{path}: each task is a [[task]] table, with two brackets.")
    return [tables | entry if isinstance(entry, dict) else entry for entry in entries]  # top-level keys are shared


def _json(line: str, number: int) -> Any:
    try:
        return json.loads(line)
    except json.JSONDecodeError as error:
        raise ValueError(f"{error.msg} (at line {number})") from None


def _complaint(error: ValidationError) -> str:
    problem = min(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")  # a typo explains a gap
    key = str(problem["loc"][0]) if problem["loc"] else "its text"
    match problem["type"]:
        case "extra_forbidden":
            return f"unknown key {key!r}. {suggest(key, list(BenchTask.model_fields))}"
        case "missing":
            return f"{key} is missing."
        case "string_pattern_mismatch" if key == "name":
            return "name must be up to 80 letters, digits, dots, dashes or underscores."
        case "string_pattern_mismatch":
            return f"{key} is empty."
    return f"{key}: {problem['msg']}."


def _located(task: BenchTask, file: Path, where: str) -> BenchTask:
    def find(name: str, key: str, *, folder: bool) -> Path:
        try:
            path = (file.parent / Path(name).expanduser()).resolve(strict=True)
        except (OSError, RuntimeError, ValueError):
            raise UsageError(f"{where}: {key} names {name}, which is not found from {file.parent}.") from None
        if folder and not path.is_dir():
            raise UsageError(f"{where}: {key} must be a folder, and {name} is not.")
        return path

    files = {name: find(name, "context_files", folder=False) for name in task.context_files if not is_address(name)}
    workspace = find(task.workspace, "workspace", folder=True) if task.workspace else None
    hidden = find(task.hidden_files, "hidden_files", folder=True) if task.hidden_files else None
    if hidden and not task.hidden_verify:
        raise UsageError(f"{where}: hidden_files needs a hidden_verify command.")
    shown_paths = list(files.values())
    if workspace:
        shown_paths.append(workspace)
    secrets = [hidden] if hidden else []
    if task.hidden_verify:
        secrets.append(file)
    for shown in shown_paths:
        for secret in secrets:
            if secret.is_relative_to(shown) or shown.is_relative_to(secret):
                raise UsageError(f"{where}: models are shown {shown}, so {secret} would not be hidden. Move it out.")
    paths = {"workspace": str(workspace) if workspace else None, "hidden_files": str(hidden) if hidden else None}
    context = [str(files.get(name, name)) for name in task.context_files]
    return task.model_copy(update={"context_files": context, **paths})

"""What every format takes from its flags: the models and limits, the inputs and the workspace."""

import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from crossfire import service as app
from crossfire.config.choosing import Overrides
from crossfire.config.programs import Presets
from crossfire.config.settings import Settings, load_settings
from crossfire.domain.agents import Preset
from crossfire.domain.errors import UsageError
from crossfire.domain.format import Format
from crossfire.domain.record import Record
from crossfire.domain.results import WorkspaceSpec
from crossfire.domain.seats import PROGRAM_VENDORS
from crossfire.domain.spec import Document
from crossfire.service.resume import resume
from crossfire.service.start import start
from crossfire.tools.readers import STDIN, locate, read_documents


class BadFlag(UsageError):
    """A mistake that a command's help would clear up."""


class Request:
    def __init__(self, flags: Mapping[str, Any], caller: app.Caller) -> None:
        self.flags: Mapping[str, Any] = defaultdict(lambda: None, flags)  # None for a flag that was not given
        self.caller = caller
        self._settings: Settings | None = None
        self._inputs: list[Path] = []
        self._has_read_stdin = False

    @property
    def choices(self) -> app.RunSettings:
        flags = self.flags
        overrides = overrides_from({name: value for name, value in flags.items() if value is not None})
        config, run_dir, output = (self._path(name) for name in ("config", "run_dir", "output"))
        dry_run, timeout = bool(flags["dry_run"]), flags["timeout"]
        return app.RunSettings(
            overrides, config, run_dir, output, dry_run, timeout, self._settings, bool(flags["hedge"])
        )

    @property
    def settings(self) -> Settings:
        self._settings = self._settings or load_settings(self._path("config"), consent=self.caller.consent)
        return self._settings

    def _path(self, flag: str) -> Path | None:
        if (value := self.flags[flag]) is None or (flag, value) == ("output", "-"):
            return None
        if not value.strip():
            raise UsageError(f"--{flag.replace('_', '-')} is empty.")
        if flag == "output" and value.endswith(("/", os.sep)):
            raise UsageError(f"--output {value} is a folder. Name a file.")
        return Path(value).expanduser()

    def read(self, names: Sequence[str]) -> list[Document]:
        if STDIN in names:
            if self._has_read_stdin:
                raise UsageError("stdin can be read only once. Give - to one flag, and a file to the other.")
            self._has_read_stdin = True
            self._inputs += filter(Path.is_file, [Path("/dev/stdin")])  # as after `< essay.md`
        keep_html = self.flags["mode"] in ("code", "edit")  # the markup is what is worked on
        documents = read_documents(names, warn=self.caller.warn, say=self.caller.say, keep_html=keep_html)
        self._inputs += [locate(name) for name in names if name != STDIN]  # an empty file gives no document
        self._inputs += [Path(document.source) for document in documents if document.source]
        return documents

    def text(self, what: str, given: Mapping[str, str | None], file_flag: str, file: str | None) -> str:
        """The one of several flags that gives a task its words."""
        sources = [name for name, value in {**given, file_flag: file}.items() if value is not None]
        if len(sources) != 1:
            how = "in one way" if sources else "with one of these"
            raise UsageError(f"Give the {what} {how}: {', '.join(given)} or {file_flag}.")
        if file and file != STDIN and os.path.isdir(locate(file)):  # noqa: PTH112  never raises
            raise UsageError(f"{file_flag} {file} is a folder. Name a file; a folder goes to --context-file.")
        text = "\n\n".join(document.text for document in self.read([file])) if file else given.get(sources[0]) or ""
        if not file and Path(text).suffix and os.path.isfile(text):  # noqa: PTH113  never raises
            raise UsageError(
                f"{text} is a file, and the models would be given only its name.\n"
                f"Say what to do and add it with --context-file, or read the {what} from it with {file_flag}."
            )
        return argument_text(what, text)

    @property
    def context_files(self) -> Sequence[str]:
        return self.flags["context_files"] or ()

    def workspace_changes(self) -> dict[str, Any]:
        """The fields of a WorkspaceSpec that were given."""
        names = ("root", "verify", "verify_timeout", "verify_jobs", "verify_env", "allow_edit", "protect", "apply")
        given = {name: self.flags[name] for name in names if self.flags[name] not in (None, (), False)}
        for name, flag in (("root", "--workspace"), ("verify", "--verify")):
            if not given.get(name, "unset").strip():
                raise BadFlag(f"{flag} is empty.")
        if "root" in given:
            given["root"] = os.path.realpath(os.path.expanduser(given["root"]))  # noqa: PTH111
        return given | ({"sandbox": False} if self.flags["no_sandbox"] else {})

    def start(self, form: Format[Any], options: Record, documents: Sequence[Document]) -> app.Session:
        workspace = self.workspace_changes()
        choices = replace(self.choices, workspace=WorkspaceSpec(**workspace) if workspace else None)
        return start(form, options, documents, choices, self.caller, self._inputs)

    def resume(self) -> app.Session:
        return resume(self.flags["run"], self.choices, self.caller)


def argument_text(what: str, text: str) -> str:
    """Bytes in an argument that are not text could be neither sent nor stored."""
    if not text.strip():
        raise UsageError(f"The {what} is empty.")
    return text.encode(errors="surrogateescape").decode(errors="replace").strip()


def overrides_from(flags: Mapping[str, Any]) -> Overrides:
    models = _ending_in("_model", flags)
    program_models = {name: models.pop(name).strip() for name in PROGRAM_VENDORS if name in models}
    for name in (name for name, model in program_models.items() if not model):
        raise UsageError(f"--{name}-model is empty.")
    turns: dict[str, dict[int, Preset]] = {}
    for role, number, preset in flags.get("turn_presets", ()):
        turns.setdefault(role, {})[number] = preset
    return Overrides(
        model=flags.get("model"),
        role_models=models,
        local=flags.get("local", False),
        max_cost=flags.get("max_cost"),
        max_context_tokens=flags.get("max_context_tokens"),
        private=flags.get("private", False),
        search=flags.get("search"),
        presets=Presets(flags.get("preset"), _ending_in("_preset", flags), turns),
        program_models=program_models,
    )


def _ending_in(suffix: str, flags: Mapping[str, Any]) -> dict[str, Any]:
    given = {name: value for name, value in flags.items() if value not in (None, (), [])}
    return {name.removesuffix(suffix): value for name, value in given.items() if name.endswith(suffix)}

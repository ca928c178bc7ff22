"""Carries a run out for a command, from its flags to its exit code."""

import asyncio
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from crossfire import app
from crossfire.cli.consulting import read_answer
from crossfire.cli.displays import check_screen_flag, make_display, make_screen, wants_screen
from crossfire.cli.overrides import overrides_from
from crossfire.cli.printing import print_result
from crossfire.cli.signals import Stopper, catch_signals
from crossfire.cli.streams import consent_prompt, shares_one_pipe
from crossfire.config.settings import Settings, load_settings
from crossfire.domain.errors import UsageError
from crossfire.domain.events import Event, run
from crossfire.domain.ports import View
from crossfire.domain.record import Record
from crossfire.domain.spec import Document
from crossfire.domain.state import RunState
from crossfire.domain.trials import WorkspaceSpec
from crossfire.formats.base import Format
from crossfire.tools.readers import STDIN, locate, read_documents


class Driver:
    def __init__(self, flags: Mapping[str, Any]) -> None:
        self._flags = flags
        check_screen_flag(flags)
        self._display = make_display(verbose=flags["verbose"])
        self._settings: Settings | None = None
        self._inputs: list[Path] = []
        self._has_read_stdin = False
        self.operator = app.Operator(self._display.tell, None if flags["verbose"] else consent_prompt())

    @property
    def choices(self) -> app.Choices:
        flags = self._flags
        overrides = overrides_from(flags)
        config, run_dir, output = (self._path(name) for name in ("config", "run_dir", "output"))
        dry_run, timeout = flags.get("dry_run", False), flags.get("timeout")
        return app.Choices(
            overrides, config, run_dir, output, dry_run, timeout, self._settings, flags.get("hedge", False)
        )

    @property
    def settings(self) -> Settings:
        self._settings = self._settings or load_settings(self._path("config"), consent=self.operator.consent)
        return self._settings

    def _path(self, flag: str) -> Path | None:
        if (value := self._flags.get(flag)) is None or (flag, value) == ("output", "-"):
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
        keep_html = self._flags.get("mode") in ("code", "edit")  # the markup is what is worked on
        documents = read_documents(names, warn=self.operator.warn, say=self.operator.say, keep_html=keep_html)
        self._inputs += [locate(name) for name in names if name != STDIN]  # an empty file gives no document
        self._inputs += [Path(document.source) for document in documents if document.source]
        return documents

    def text(self, what: str, given: Mapping[str, str | None], file_flag: str, file: str | None) -> str:
        """The one of several flags that gives a task its words."""
        sources = [name for name, value in {**given, file_flag: file}.items() if value is not None]
        if len(sources) != 1:
            raise UsageError(
                f"Give the {what} in {'one' if sources else 'some'} way: {', '.join(given)} or {file_flag}."
            )
        if file and file != STDIN and os.path.isdir(locate(file)):  # noqa: PTH112  never raises
            raise UsageError(f"{file_flag} {file} is a folder. Name a file; a folder goes to --context-file.")
        text = "\n\n".join(document.text for document in self.read([file])) if file else given.get(sources[0]) or ""
        return argument_text(what, text)

    def start(
        self, form: Format[Any], options: Record, documents: Sequence[Document], workspace: Mapping[str, Any]
    ) -> int:
        choices = replace(self.choices, workspace=WorkspaceSpec(**workspace) if workspace else None)
        return self.finish(app.start(form, options, documents, choices, self.operator, self._inputs))

    def finish(self, session: app.Session) -> int:
        """Returns the exit code."""
        try:
            outcome = asyncio.run(self._run(session))
        finally:
            self._display.close()
        with suppress(OSError):  # a closed stderr changes nothing about how the run ended
            self._display.show(outcome, session.state)
        return outcome.exit_code

    async def _run(self, session: app.Session) -> run.RunFinished:
        stopper, state = Stopper(session, self.operator.say), session.state
        catch_signals(stopper.on_signal)
        screen = None
        if session.work and wants_screen(self._flags, state.spec):
            from crossfire.views.screen.controls import LiveControls

            controls = LiveControls(session.command, stopper.on_signal)
            screen = make_screen(state, session.folder.path.name, controls, self._display)
        if screen:
            stopper.say = screen.say_stopping
            async with screen:
                outcome = await session.play([_UntilTheEnd(screen)], partial(screen.consult, otherwise=self._consult))
        else:
            outcome = await session.play(
                [_UntilTheEnd(self._display)], self._consult if self.operator.consent else None
            )
        self._display.close()
        if not (self._flags["verbose"] and shares_one_pipe()):
            print_result(outcome, state, self.operator.warn, as_json=self._flags["as_json"])
        return outcome

    async def _consult(self, question: str) -> str | None:
        self._display.close()  # a live display comes back with the next call
        return await read_answer(question)


class _UntilTheEnd:
    """Holds back the closing event, so that the summary comes after the result and stays in sight."""

    def __init__(self, display: View) -> None:
        self._display = display

    def show(self, event: Event, state: RunState) -> None:
        if not isinstance(event, run.RunFinished):
            self._display.show(event, state)


def argument_text(what: str, text: str) -> str:
    """Bytes in an argument that are not text could be neither sent nor stored."""
    if not text.strip():
        raise UsageError(f"The {what} is empty.")
    return text.encode(errors="surrogateescape").decode(errors="replace").strip()

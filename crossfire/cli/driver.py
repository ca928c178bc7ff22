"""Carries a run out for a command: its display, its signals and its result on stdout."""

import asyncio
import json
import os
import signal
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, Protocol

from crossfire import app
from crossfire.cli.consulting import read_answer
from crossfire.cli.streams import consent_prompt, program_name, shares_one_pipe
from crossfire.config.lineup import Overrides
from crossfire.config.settings import Settings, load_settings
from crossfire.domain.errors import UsageError
from crossfire.domain.events import Event, run
from crossfire.domain.money import Estimate
from crossfire.domain.ports import View
from crossfire.domain.record import Record
from crossfire.domain.results import Outcome
from crossfire.domain.spec import Document
from crossfire.domain.state import RunState
from crossfire.domain.trials import WorkspaceSpec
from crossfire.formats.base import Format
from crossfire.tools.readers import STDIN, locate, read_documents
from crossfire.views.files import with_newline
from crossfire.views.log import JsonLog
from crossfire.views.plain import PlainProgress

TERMINATION_GRACE = 5.0  # service managers commonly follow SIGTERM with SIGKILL after ten seconds


class Display(View, Protocol):
    def tell(self, event: Event) -> None: ...

    def close(self) -> None: ...


class Driver:
    def __init__(self, flags: Mapping[str, Any]) -> None:
        self._flags = flags
        self._display = _display(verbose=flags["verbose"])
        self._settings: Settings | None = None
        self._inputs: list[Path] = []
        self._has_read_stdin = False
        self.operator = app.Operator(self._display.tell, None if flags["verbose"] else consent_prompt())

    @property
    def choices(self) -> app.Choices:
        flags = self._flags
        roles = {name.removesuffix("_model"): value for name, value in flags.items() if name.endswith("_model")}
        overrides = Overrides(
            model=flags.get("model"),
            role_models={role: models for role, models in roles.items() if models},
            local=flags.get("local", False),
            max_cost=flags.get("max_cost"),
            max_context_tokens=flags.get("max_context_tokens"),
            private=flags.get("private", False),
            search=flags.get("search"),
        )
        config, run_dir, output = (self._path(name) for name in ("config", "run_dir", "output"))
        dry_run, timeout = flags.get("dry_run", False), flags.get("timeout")
        return app.Choices(overrides, config, run_dir, output, dry_run, timeout, self._settings)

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
        self._catch_signals(session)
        outcome = await session.play([_UntilTheEnd(self._display)], self._consult if self.operator.consent else None)
        self._display.close()
        self._print_result(outcome, session.state)
        return outcome

    async def _consult(self, question: str) -> str | None:
        self._display.close()  # a live display comes back with the next call
        return await read_answer(question)

    def _catch_signals(self, session: app.Session) -> None:
        loop, caught = asyncio.get_running_loop(), []

        def on_signal(number: int) -> None:
            caught.append(number)
            if len(caught) > 1:
                session.interrupt(grace=0)
            elif number == signal.SIGINT:
                session.interrupt()
                if session.state.running:
                    self.operator.say("Stopping. Calls under way get 10 s to finish; Ctrl-C again exits at once.")
            else:
                session.interrupt(grace=TERMINATION_GRACE)

        for name in ("SIGINT", "SIGTERM", "SIGHUP"):
            # nohup asks for SIGHUP to be ignored.
            if (number := getattr(signal, name, None)) and (name, signal.getsignal(number)) != (
                "SIGHUP",
                signal.SIG_IGN,
            ):
                try:
                    loop.add_signal_handler(number, on_signal, number)
                except NotImplementedError:
                    signal.signal(number, lambda number, _: loop.call_soon_threadsafe(on_signal, number))

    def _print_result(self, outcome: run.RunFinished, state: RunState) -> None:
        if self._flags["verbose"] and shares_one_pipe():
            return
        try:
            if self._flags["as_json"]:
                print(json.dumps(outcome_json(outcome, state), ensure_ascii=False), flush=True)
            elif outcome.result is not None:
                print_text(outcome.result, is_code=bool(state.best and state.best.trial))
        except OSError as error:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python complains again at exit
            if not isinstance(error, BrokenPipeError):
                self.operator.warn(f"Cannot write to stdout: {error.strerror}. The result is in the run's final.md.")


class _UntilTheEnd:
    """Holds back the closing event, so that the summary comes after the result and stays in sight."""

    def __init__(self, display: Display) -> None:
        self._display = display

    def show(self, event: Event, state: RunState) -> None:
        if not isinstance(event, run.RunFinished):
            self._display.show(event, state)


def argument_text(what: str, text: str) -> str:
    """Bytes in an argument that are not text could be neither sent nor stored."""
    if not text.strip():
        raise UsageError(f"The {what} is empty.")
    return text.encode(errors="surrogateescape").decode(errors="replace").strip()


def outcome_json(outcome: run.RunFinished, state: RunState) -> dict[str, Any]:
    data = outcome.model_dump(mode="json", include=set(Outcome.model_fields))
    if state.spec.dry_run and state.estimate:
        data["estimate"] = state.estimate.model_dump(mode="json", include=set(Estimate.model_fields))
    return data


def print_text(text: str, *, is_code: bool = False) -> None:
    if sys.stdout.isatty():
        from rich.console import Console

        from crossfire.views.result import render_result

        console = Console()
        console.print()
        render_result(text, console, is_code=is_code)
        console.print()
    else:
        sys.stdout.buffer.write(with_newline(text).encode())
        sys.stdout.flush()


def _display(*, verbose: bool) -> Display:
    if verbose:
        return JsonLog(sys.stderr)
    if not sys.stderr.isatty() or os.environ.get("TERM") == "dumb":
        return PlainProgress(sys.stderr, program_name())
    from rich.console import Console

    from crossfire.views.live import LiveProgress

    return LiveProgress(Console(stderr=True), program_name())

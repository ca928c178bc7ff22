"""The readable files of a run folder. Each can be made again from the journal."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from crossfire.domain.events import Event, refine, run
from crossfire.domain.files import write_atomically
from crossfire.domain.reviews import Review
from crossfire.domain.state import RunState
from crossfire.views.formats import view_of
from crossfire.views.words import short_model

META_OPTIONS = ("num_generators", "num_reviewers_per_candidate", "num_rounds", "early_stop", "early_stop_threshold")


class RunFiles:
    def __init__(self, folder: Path) -> None:
        self.on_failure: Callable[[Event], None] = lambda event: None
        self._folder = folder
        self._taken: set[str] = set()
        self._searches: list[dict[str, Any]] = []
        self._brief: str | None = None

    def show(self, event: Event, state: RunState) -> None:
        for name, text in self._files(event, state):
            self._write(name, text)
        if isinstance(event, run.RunFinished):
            self.write_reports(state)

    def write_reports(self, state: RunState) -> list[Path]:
        reports = view_of(state).reports(state)
        for name, text in reports.items():
            self._write(name, text)
        return [self._folder / name for name in reports]

    def restore(self, history: Sequence[Event], state: RunState) -> None:
        """Writes the files that a crash kept from being written, and leaves the others as they are."""
        files = {name: text for event in history for name, text in self._files(event, state)}
        for name, text in files.items():
            if not (self._folder / name).exists() or (name == "final.md" and not state.is_finished):
                self._write(name, text)

    def _write(self, name: str, text: str) -> None:
        path = self._folder / name
        try:
            if not path.resolve().is_relative_to(self._folder.resolve()):  # a folder from elsewhere may hold links
                raise OSError(0, "it is a link that leads out of the run folder")
            write_atomically(path, with_newline(text))
        except OSError as error:
            self.on_failure(run.ArchiveWriteFailed(path=str(path), error=error.strerror or str(error)))

    def _files(self, event: Event, state: RunState) -> Iterator[tuple[str, str]]:
        match event:
            case run.BestText():
                yield "final.md", event.result.text
                if event.result.reply:
                    yield "result.patch", event.result.text
                    yield "result-reply.md", event.result.reply
            case run.ReplyRejected():
                stem = f"rejected-{_safe(event.role)}-{_safe(event.model)}"
                yield self._free(f"round-{event.round}/{stem}" if event.round else stem), event.text
                if event.phase == "synthesis":  # an accepted one takes its place
                    yield f"round-{event.round}/synthesis.md", event.text
            case run.SearchFinished():
                self._searches.append(event.model_dump(include={"round", "role", "model", "query", "results"}))
                yield "searches.json", _json(self._searches)
            case _ if state.spec.format == "refine":
                yield from self._loop_files(event, state)

    def _loop_files(self, event: Event, state: RunState) -> Iterator[tuple[str, str]]:
        options = state.spec.options
        match event:
            case run.RunStarted():
                yield "original-instruction.md", options["instruction"]
            case refine.PromptEnriched():
                self._brief = event.brief
                yield "enriched-instruction.md", event.brief
            case refine.DraftWritten():
                yield f"round-{event.round}/candidate-{event.index}-{_safe(event.model)}.md", event.text
            case refine.ReviewWritten():
                name = self._free(f"round-{event.round}/review-c{event.index}-{_safe(event.model)}")
                yield name, review_as_markdown(event.review)
            case refine.SynthesisWritten():
                yield f"round-{event.round}/synthesis.md", event.text
            case run.RunFinished():
                meta = {
                    "mode": options["mode"],
                    "original_instruction": options["instruction"],
                    "enriched_instruction": self._brief or options["instruction"],
                    **{name: options[name] for name in META_OPTIONS},
                    "dry_run": state.spec.dry_run,
                    "cost": event.cost.model_dump(),
                }
                yield "meta.json", _json(meta)

    def _free(self, stem: str) -> str:
        """One model may sit more than once."""
        name, number = f"{stem}.md", 1
        while name in self._taken:
            number += 1
            name = f"{stem}-{number}.md"
        self._taken.add(name)
        return name


def review_as_markdown(review: Review) -> str:
    sections = [f"Verdict: {review.verdict}"]
    if review.strengths:
        sections.append("\n".join(["## Strengths", "", *(f"- {strength}" for strength in review.strengths)]))
    for finding in review.findings:
        quote = "\n".join(f"> {line}" for line in finding.quote.split("\n")) if finding.quote else ""
        fix = finding.fix and f"Fix: {finding.fix}"
        sections += [f"## {finding.severity.capitalize()} finding", quote, finding.problem, fix]
    return "\n\n".join(filter(None, [*sections, review.prose]))


def with_newline(text: str) -> str:
    return text if text.endswith("\n") else text + "\n"


def _safe(model: str) -> str:
    return re.sub(r"[^A-Za-z0-9._-]", "_", short_model(model))[-100:]


def _json(data: Any) -> str:
    return json.dumps(data, indent=2, ensure_ascii=False)

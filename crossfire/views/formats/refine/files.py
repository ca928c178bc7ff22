"""The files that the loop keeps in its run folder."""

from collections.abc import Iterator

from crossfire.domain.events import Event, refine, run
from crossfire.domain.state import RunState
from crossfire.views.archive import File, in_file_name, json_file
from crossfire.views.speeches import review_as_markdown

META_OPTIONS = ("num_generators", "num_reviewers_per_candidate", "num_rounds", "early_stop", "early_stop_threshold")


def files(event: Event, state: RunState) -> Iterator[File]:
    options = state.spec.options
    match event:
        case run.RunStarted():
            yield File("original-instruction.md", options["instruction"])
        case refine.PromptEnriched():
            yield File("enriched-instruction.md", event.brief)
        case refine.DraftWritten():
            yield File(f"round-{event.round}/candidate-{event.index}-{in_file_name(event.model)}.md", event.text)
        case refine.ReviewWritten():
            name = f"round-{event.round}/review-c{event.index}-{in_file_name(event.model)}.md"
            yield File(name, review_as_markdown(event.review), replaces=False)
        case refine.SynthesisWritten() | run.ReplyRejected(phase="synthesis"):  # an accepted one comes last
            yield File(f"round-{event.round}/synthesis.md", event.text)
        case run.RunFinished():
            brief = next((enriched.brief for enriched in state.every(refine.PromptEnriched)), "")
            meta = {
                "mode": options["mode"],
                "original_instruction": options["instruction"],
                "enriched_instruction": brief or options["instruction"],
                **{name: options[name] for name in META_OPTIONS},
                "dry_run": state.spec.dry_run,
                "cost": event.cost.model_dump(),
            }
            yield json_file("meta.json", meta)

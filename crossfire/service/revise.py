"""Prepares a new run from a stored one's result: a revision of it, or the answer to a follow-up question."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from crossfire import registry
from crossfire.config.choosing import Overrides
from crossfire.config.model_ids import parse_id
from crossfire.config.settings import carried_cap
from crossfire.context.code.project import LISTING
from crossfire.domain import events
from crossfire.domain.errors import UsageError
from crossfire.domain.format import Sequel, format_named, options_of
from crossfire.domain.results import WorkspaceSpec
from crossfire.domain.seats import RoleSpec, Seat
from crossfire.domain.spec import Document, Setup
from crossfire.domain.state import RunState
from crossfire.request import ReviseRequest
from crossfire.service import consent
from crossfire.service.caller import Caller
from crossfire.service.inputs import Job, Reader, overrides_of, path_flag, workspace_changes
from crossfire.service.workspace import holds_result
from crossfire.store.folder import RunFolder
from crossfire.store.journal import read_journal
from crossfire.text.phrases import one_line

# "Could you shorten it?" and "Why not use a table?" ask for a change.
_QUESTION = re.compile(
    r"(?!(?:can|could|would|will) (?:you|we|it|this)\b(?! (?:explain|tell|say))|why (?:not|don't)|how about)"
    r"(?:and |but |so )?(?:wh\w+|how|is|are|was|were|do|does|did|has|have|can|could|would|will|should)\b[^?]*\?\Z",
    re.IGNORECASE,
)


def read_revision(request: ReviseRequest, caller: Caller) -> Job:
    """The task, context, models and check are the old run's, but for what the request changes. Blocks."""
    flags, changes = overrides_of(request), workspace_changes(request)
    run_dir, output = path_flag("run-dir", request.run_dir), path_flag("output", request.output)
    folder = RunFolder.find(os.fspath(request.run))
    state = read_journal(folder.journal)[1]
    if state.spec.format not in registry.FORMATS:
        raise UsageError(f"`revise` cannot go on from {folder.path}, which is a {state.spec.format}.")
    if state.best is None or (folder.is_live and not state.is_finished):
        raise UsageError(
            f"The run in {folder.path} has no result to revise yet. `crossfire status` shows how it stands."
        )
    module: Any = registry.load(request.format_name, "options")
    overrides = _inherited(state.spec.setup, module.revision_pools(state.spec.setup.roster), flags)
    dry_run = request.dry_run or state.spec.dry_run
    if not dry_run:
        _require_consent(state, overrides, changes, caller)
    sequel, documents, workspace = _sequel(request, state, caller), folder.inputs()[0], None
    if state.spec.workspace or changes:
        idle = {"verify": None} if sequel and sequel.mode != "code" else {}
        workspace = (state.spec.workspace or WorkspaceSpec()).model_copy(update={"apply": False, **idle, **changes})
    if sequel:
        options = module.from_sequel(request, state, sequel)
        spoken = "\n\n".join(
            f"## {turn.speaker}, round {turn.round}\n\n{turn.text}" for turn in state.every(events.Spoke)
        )
        earlier = {sequel.name: sequel.text, "transcript.md": spoken}
        documents = _context(
            documents,
            [
                *options_of(state.spec).own_documents,
                *(Document(name=name, text=text, pinned=name == sequel.name) for name, text in earlier.items() if text),
            ],
        )
    else:
        # Changes that the workspace already holds cannot be applied to it again.
        is_applied = state.best.trial and state.best.trial.files and holds_result(folder, state, workspace)
        options = module.from_revision(request, state, "" if is_applied else state.best.reply or state.best.text)
    reader = Reader(caller, keeps_markup=options.keeps_markup)
    context = _context(documents, reader.read([os.fspath(name) for name in request.context_files]))
    files = [Path(document.source) for document in (*options.own_documents, *context) if document.source]
    return Job(
        format_named(request.format_name),
        options,
        context,
        workspace=workspace,
        files=[*files, *reader.files],
        earlier=state,
        original=None if sequel else folder.original(),
        overrides=overrides,
        run_dir=run_dir,
        output=output,
        timeout=request.timeout,
        max_looks=state.spec.max_looks if request.max_looks is None else request.max_looks,
        dry_run=dry_run,
    )


def _sequel(request: ReviseRequest, state: RunState, caller: Caller) -> Sequel | None:
    """None if the result itself is to be rewritten."""
    assert state.best
    form, options, feedback = format_named(state.spec.format), options_of(state.spec), request.feedback
    is_question = (
        bool(_QUESTION.match(feedback)) and not request.apply if request.follow_up is None else request.follow_up
    )
    if not is_question and form.name == request.format_name:
        return None
    if not is_question and form.sequel:
        return form.sequel(options, state.best)
    if is_question and request.follow_up is None and (form.sequel or form.name == request.format_name):
        caller.say(
            "The feedback was read as a question to answer. With --no-follow-up it is taken as a change to make."
        )
    task = f"The user has read earlier-result.md, which was made for this task: {one_line(form.title(options), 2000)}"
    return Sequel(
        "research",
        f"{task}\n\nAnswer what they now ask, without repeating that result:",
        "earlier-result.md",
        state.best.text,
    )


def _inherited(setup: Setup, pools: Mapping[str, tuple[Seat, ...]], flags: Overrides) -> Overrides:
    """A run that was private or local stays so, unless a flag says otherwise."""
    if flags.model or flags.local or flags.config:
        pools = {}
    pools = {role: pool for role, pool in pools.items() if role not in flags.role_models}
    models = {role: tuple(map(_name_of, pool)) for role, pool in pools.items()}
    return replace(
        flags,
        role_models={**models, **flags.role_models},
        inherited=pools,
        presets=replace(flags.presets, earlier=setup.roster, config_is_new=flags.config is not None),
        private=flags.private or setup.private,
        search=setup.search if flags.search is None else flags.search,
        max_cost=carried_cap(flags.max_cost, setup.limits.max_cost),
        max_context_tokens=setup.limits.max_context_tokens
        if flags.max_context_tokens is None
        else flags.max_context_tokens,
    )


def _name_of(seat: Seat) -> str:
    """As it was written, unless that could now mean another model: consent goes by what the seat holds."""
    is_faithful = not seat.is_in_process and parse_id(seat.id, Path()).provider == seat.provider
    return seat.id if is_faithful else seat.address


def _require_consent(state: RunState, overrides: Overrides, changes: Mapping[str, Any], caller: Caller) -> None:
    items = consent.setup_items(Setup(roster=dict(overrides.inherited)))
    items += consent.preset_items(overrides.presets, map(RoleSpec.of, state.spec.setup.roster))
    if state.spec.workspace:
        given = {name: None for name in ("root", "verify") if name in changes}
        items += consent.workspace_items(state.spec.workspace.model_copy(update=given))
    consent.require_consent(items, state.started_at, caller)


def _context(documents: Sequence[Document], added: Sequence[Document]) -> list[Document]:
    """The workspace is looked at afresh; a file of it that the user named is named again. A file that is given a second
    time replaces its earlier text."""
    again = {document.source or document.name for document in added if document.source or "://" in document.name}
    kept = [
        document
        for document in documents
        if (document.source if document.in_workspace else document.name != LISTING)
        and (document.source or document.name) not in again
    ]
    for document in added:
        name = document.name
        while any(name == other.name for other in kept):
            name += " (added)"
        kept.append(document.model_copy(update={"name": name}))
    return kept

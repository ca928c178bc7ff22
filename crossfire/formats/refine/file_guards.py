"""Compares a reply's files with those that they replace, where the workbench has none to compare with."""

from collections.abc import Collection, Mapping, Sequence

from crossfire.domain.spec import Document
from crossfire.edits.block_syntax import unfenced_python
from crossfire.edits.blocks import read_blocks
from crossfire.edits.groups import opens_with_group
from crossfire.edits.losses import FileVersions, losses
from crossfire.formats.refine.guards import DECLARE_CUT, SHOWN_PASSAGES, Verdict, answered, fact_alarms
from crossfire.formats.refine.options import RefineOptions
from crossfire.formats.refine.texts import Alarm, Text
from crossfire.replies.work import WorkReply
from crossfire.text.phrases import counted, one_line


def guard_files(
    options: RefineOptions, text: str, reply: WorkReply, in_view: Sequence[Text], documents: Sequence[Document]
) -> Verdict:
    """The workbench knows the project's files. This knows the earlier result's, and those given as context."""
    if options.starting_text:
        sources = dict.fromkeys([options.starting_text, *(one.body for one in in_view)])
        lost = min((_lost_in_files(source, text, options.workspace) for source in sources), key=len)
    elif options.workspace:
        lost = []
    else:
        return guard_context(options, text, reply, documents)
    return _verdict(lost, reply)


def guard_context(
    options: RefineOptions, text: str, reply: WorkReply, documents: Sequence[Document], compared: Collection[str] = ()
) -> Verdict:
    """With no workspace, a file may be a new version of one that was given as context.

    The workbench has `compared` some, and it knows what an edit has deleted on purpose.
    """
    return _verdict(_lost_in_context([*options.subject, *documents], text, compared), reply)


def _verdict(lost: Sequence[str], reply: WorkReply) -> Verdict:
    if not lost or reply.declares_cut:
        return Verdict(removed_from_files=tuple(lost))
    listing = "\n".join(f"- {part}" for part in lost[:SHOWN_PASSAGES])
    problem = f"it lacks {counted(len(lost), 'part')} of the files that it replaces, such as {one_line(lost[0], 120)}"
    return Verdict(problem, f"These parts of the user's files are gone from your reply:\n{listing}\n{DECLARE_CUT}")


def _lost_in_context(documents: Sequence[Document], reply: str, compared: Collection[str]) -> list[str]:
    """A block is a new version of a context file if the one's path ends in the other's, and no other file's does."""
    versions = {}
    for block in read_blocks(reply):
        if not block.path or block.action != "write" or opens_with_group(block.body):
            continue
        path = block.path.removeprefix("./")
        named = [one for one in documents if f"/{one.name}".endswith(f"/{path}") or path.endswith(f"/{one.name}")]
        if len(named) == 1 and path not in compared:
            versions[path] = FileVersions(named[0].text, block.body, (named[0].text, block.body))
        else:
            versions[path] = FileVersions(None, block.body, None)
    return _listed(versions)


def _listed(versions: Mapping[str, FileVersions]) -> list[str]:
    return [f"{path}: {part}" for path, parts in losses(versions).items() for part in parts]


def _lost_in_files(old_reply: str, new_reply: str, has_workspace: bool) -> list[str]:
    """In a workspace, a file that is not given whole again may be edited, or left as the project has it."""
    old, new = _whole_files(old_reply), _whole_files(new_reply)
    if len(old) == len(new) == 1 and not has_workspace:  # the one file, under whatever name
        new = dict(zip(old, new.values(), strict=True))
    versions = {path: FileVersions(None, text, None) for path, text in new.items()}
    for path, text in old.items():
        if path in new or not has_workspace:
            versions[path] = FileVersions(text, new.get(path), (text, new.get(path, "")))
    return _listed(versions)


def _whole_files(reply: str) -> dict[str, str]:
    """Where no block names its file, the longest one is the code, and the others only show its use."""
    blocks = [block for block in unfenced_python(reply) or read_blocks(reply) if block.action == "write"]
    named = {block.path.removeprefix("./"): block.body for block in blocks if block.path}
    if named or not blocks:
        return named
    longest = max(blocks, key=lambda block: len(block.body))
    return {f"code.{longest.language or 'txt'}": longest.body}


def guard_diff(options: RefineOptions, diff: str, reply: WorkReply, in_view: Sequence[Text]) -> tuple[Alarm, ...]:
    """In `edit` mode with a workspace, the facts of the changed lines are compared."""
    if options.mode != "edit":
        return ()
    lines = [line for line in diff.split("\n") if not line.startswith(("--- ", "+++ "))]
    old = "\n".join(line[1:] for line in lines if line.startswith((" ", "-")))
    new = "\n".join(line[1:] for line in lines if line.startswith((" ", "+")))
    if not old.strip():
        return ()
    alarms = fact_alarms(options.with_changes(accepted_text=old), new, is_cut=reply.declares_cut)
    return answered(alarms, in_view, reply.dismissals)

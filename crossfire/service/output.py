"""The result in the form that a file's ending asks for."""

import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from crossfire.domain.format import FormatOptions, options_of
from crossfire.domain.state import RunState
from crossfire.store.folder import RunFolder
from crossfire.text.phrases import counted, one_line
from crossfire.views.files import with_newline

_IS_HTML = re.compile(r"\s*<(?:!doctype|!--|\?xml|[a-z][a-z0-9]*[\s>/])", re.IGNORECASE)


def original_of(options: FormatOptions) -> bytes | None:
    """Tracked changes need the file itself, and the user may change theirs during the run."""
    document = options.edited_document
    if document and document.source and (path := Path(document.source)).suffix.lower() == ".docx":
        with suppress(OSError):
            return path.read_bytes() if path.is_file() else None
    return None


def rendered(suffix: str, state: RunState, folder: RunFolder, warn: Callable[[str], None]) -> str | bytes:
    """Blocks. The run must have a result."""
    assert state.best
    text, suffix = state.best.text, suffix.lower()
    if suffix not in (".docx", ".html", ".htm"):
        return with_newline(text)
    from crossfire.documents import writers as document

    options = options_of(state.spec)
    is_code = options.writes_code or bool(state.best.reply)
    if suffix != ".docx":
        return with_newline(text) if is_code or _IS_HTML.match(text) else document.as_html(text, state.spec.title)
    if (edited := options.edited_document) and (original := folder.original()):
        from crossfire.documents.tracked_changes import CannotTrack, with_tracked_changes

        try:
            data, unplaced = with_tracked_changes(original, edited.text, text)
        except CannotTrack as error:
            warn(f"The DOCX holds the result alone, with no tracked changes: {error}.")
        else:
            if unplaced:
                warn(
                    f"{counted(len(unplaced), 'edit')} could not be tracked; see the DOCX's comments. "
                    f"The first: {one_line(unplaced[0])}"
                )
            return data
    return document.as_docx(f"````\n{text}\n````" if state.best.reply else text)

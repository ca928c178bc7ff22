"""The result in the form that a file's ending asks for."""

import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from crossfire.domain.format import FormatOptions, options_of
from crossfire.domain.state import RunState
from crossfire.store.folder import RunFolder
from crossfire.text.phrases import counted, one_line
from crossfire.text.saving import encode_like
from crossfire.views.files import with_newline

_IS_HTML = re.compile(r"\s*<(?:!doctype|!--|\?xml|[a-z][a-z0-9]*[\s>/])", re.IGNORECASE)


def original_of(options: FormatOptions) -> bytes | None:
    """Tracked changes need the file itself, and the user may change theirs during the run."""
    document = options.edited_document
    if document is None or document.source is None:
        return None
    path = Path(document.source)
    with suppress(OSError):
        if path.suffix.lower() == ".docx" and path.is_file():
            return path.read_bytes()
    return None


def rendered(suffix: str, state: RunState, folder: RunFolder, warn: Callable[[str], None]) -> bytes:
    """Blocks. The run must have a result."""
    assert state.best
    suffix = suffix.lower()
    if suffix == ".docx":
        return _as_docx(state, folder, warn)
    if suffix in (".html", ".htm"):
        is_code = options_of(state.spec).writes_code or bool(state.best.reply)
        if not is_code and not _IS_HTML.match(state.best.text):
            from crossfire.documents.writers import as_html  # its libraries are slow to load

            return as_html(state.best.text, state.spec.title).encode()
    return as_text_file(state, warn)


def as_text_file(state: RunState, warn: Callable[[str], None]) -> bytes:
    """An edited text gets the encoding and the line ends of the user's file. The run must have a result."""
    assert state.best
    edited = options_of(state.spec).edited_document
    if edited is None or edited.saved_as is None:
        return with_newline(state.best.text).encode(errors="replace")
    data, warning = encode_like(edited.saved_as, edited.text, state.best.text)
    if warning:
        warn(warning)
    return data


def _as_docx(state: RunState, folder: RunFolder, warn: Callable[[str], None]) -> bytes:
    # Their libraries are slow to load.
    from crossfire.documents.tracked_changes import CannotTrack, with_tracked_changes
    from crossfire.documents.writers import as_docx

    assert state.best
    text = state.best.text
    edited, original = options_of(state.spec).edited_document, folder.original()
    if edited and original:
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
    return as_docx(f"````\n{text}\n````" if state.best.reply else text)

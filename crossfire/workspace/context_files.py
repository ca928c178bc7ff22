"""With no workspace, the user's context files are the project that models edit and run, and that the check sees."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from crossfire.documents.readers.folders import is_secret_path
from crossfire.domain.spec import Document
from crossfire.edits.groups import DoesNotApply
from crossfire.text.saving import encode_like
from crossfire.text.secrets import is_key_file
from crossfire.workspace.frozen import FileStore, Manifest, StoredFile, is_fit_for_new_file, unsafe_reason
from crossfire.workspace.project import Names


def context_files(documents: Sequence[Document]) -> dict[str, Document]:
    """Those that were read from a text file as it stands, by the name that models see, which is their path."""
    files, names = {}, Names()
    for document in documents:
        path = document.name
        if not (document.source and document.saved_as) or unsafe_reason(path) or not is_fit_for_new_file(path):
            continue
        if is_secret_path(path) or is_secret_path(Path(document.source).name) or is_key_file(document.text):
            continue
        with suppress(DoesNotApply):
            names.refuse_clash(path)
            names.add(path)
            files[path] = document
    return files


def freeze_context(run_dir: Path, files: Mapping[str, Document]) -> None:
    """The content is the document's, since the file on disk may have changed after it was read."""
    store, stored = FileStore(run_dir), {}
    for path, document in files.items():
        assert document.saved_as
        data, _ = encode_like(document.saved_as, document.text, document.text)
        stored[path] = StoredFile(store.put(data), _mode_of(document))
    store.save_manifest(Manifest(stored))


def _mode_of(document: Document) -> int:
    with suppress(OSError, ValueError):
        if Path(document.source or "").stat().st_mode & 0o100:
            return 0o755
    return 0o644

"""The late files of a large workspace as models get to see them, with their secrets masked."""

from collections.abc import Collection, Iterator
from functools import cached_property

from crossfire.text.decoding import is_plainly_binary, unix_lines
from crossfire.text.masks import Masks
from crossfire.workspace.frozen import FileStore, LateFiles, text_in


class LateTexts:
    """Its methods block. For a workspace that was frozen whole, it is empty."""

    def __init__(self, store: FileStore, masks: Masks) -> None:
        self._store, self._masks = store, masks

    @cached_property
    def paths(self) -> Collection[str]:
        manifest = self._store.manifest()
        stamps = self._late.disk.stamps if self._late else {}
        return {path: None for path in stamps if path not in manifest.unshown}

    def text(self, path: str) -> str | None:
        """Freezes the file, so that an edit starts from what the model has read."""
        if not self._late or path not in self.paths:
            return None
        self._late.freeze(path)
        text = text_in(self._late.read(path) or b"")
        return text and self._masks.hide(text)

    def to_search(self, paths: Collection[str]) -> Iterator[tuple[str, str]]:
        """Unmasked, so they only tell which files are worth asking `text` for."""
        for path in paths:
            data = self._late.read(path) if self._late else None
            if data and not is_plainly_binary(data):
                yield path, _quickly_decoded(data)

    @cached_property
    def _late(self) -> LateFiles | None:
        return self._store.manifest().late


def _quickly_decoded(data: bytes) -> str:
    """To detect an encoding takes far longer than a search."""
    try:
        return unix_lines(data.decode("utf-8-sig"))
    except UnicodeDecodeError:
        return text_in(data) or ""

"""The late files of a large workspace as models get to see them, with their secrets masked."""

from collections.abc import Collection, Iterator
from functools import cached_property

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
        text = self._unmasked(path)
        if text:
            learn_secrets(self._late, path, text, self._masks)
        return text and self._masks.hide(text)

    def to_search(self, paths: Collection[str]) -> Iterator[tuple[str, str]]:
        """Unmasked, so they only tell which files are worth asking `text` for."""
        for path in paths:
            text = self._unmasked(path)
            if text:
                yield path, text

    def recall_secrets(self) -> None:
        """For a resume: the masks in what was stored must stand for their values again."""
        for path in self._late.frozen_paths() if self._late else ():
            self._masks.learn(self._unmasked(path) or "")

    @cached_property
    def _late(self) -> LateFiles | None:
        return self._store.manifest().late

    def _unmasked(self, path: str) -> str | None:
        data = self._late.read(path) if self._late else None
        return None if data is None else text_in(data)


def learn_secrets(late: LateFiles, path: str, text: str, masks: Masks) -> bool:
    """Whether the file holds any. It is then frozen, so that a resume finds them again."""
    has_secrets = masks.learn(text)
    if has_secrets:
        late.freeze(path)
    return has_secrets

"""Searches a large workspace for the files that a run should begin with."""

from collections.abc import Mapping, Sequence

from crossfire.context.code.relevant import relevant_files
from crossfire.documents.readers.extraction import MB
from crossfire.text.decoding import is_plainly_binary
from crossfire.text.secrets import find_secrets, may_hold_secret
from crossfire.workspace.disk_files import DiskFiles
from crossfire.workspace.frozen import text_in

MAX_FILES, MAX_BYTES = 2000, 10 * MB  # that are chosen as relevant


class PartSearch:
    """Each file that it reads for one question, it also reads for secrets."""

    def __init__(self, disk: DiskFiles, at_hand: Mapping[str, bytes]) -> None:
        """`at_hand` are the files that have been read already, and are not to be chosen."""
        self._disk, self._at_hand = disk, at_hand
        self._has_secrets: dict[str, bool] = {}

    def relevant(self, request: str, given: Sequence[str]) -> list[str]:
        stamps = self._disk.stamps
        chosen: dict[str, None] = {}
        bytes_left = MAX_BYTES
        for path in relevant_files({**self._at_hand, **stamps}.keys(), self._read, request, given):
            if path in stamps and path not in chosen and stamps[path][0] <= bytes_left:
                chosen[path] = None
                bytes_left -= stamps[path][0]
            if len(chosen) == MAX_FILES:
                break
        return list(chosen)

    def with_secrets(self) -> list[str]:
        """The run's masks must know them all, since a value may stand in another file with nothing that marks it."""
        for path in self._disk.stamps:
            if path not in self._has_secrets:
                self._read(path)
        return [path for path, has_secrets in self._has_secrets.items() if has_secrets]

    def _read(self, path: str) -> bytes:
        if path not in self._disk.stamps:
            return self._at_hand.get(path, b"")
        data = self._disk.skim(path)
        is_suspect = not is_plainly_binary(data) and may_hold_secret(data)
        self._has_secrets[path] = is_suspect and bool(find_secrets(text_in(data) or ""))
        return data

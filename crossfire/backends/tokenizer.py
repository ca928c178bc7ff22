"""Token counts by cl100k_base, or a cautious estimate where its vocabulary cannot be had.

tiktoken's own loader is not used: it cannot be told to stay offline, downloads with no time limit and without the
user's SSL_CERT_FILE, and takes its folder from the environment alone. The cache file is the same.
"""

import base64
import contextlib
import hashlib
import os
import threading
from collections.abc import Callable
from pathlib import Path

import httpx
import tiktoken

from crossfire.domain.errors import UsageError
from crossfire.domain.files import user_cache_dir, write_atomically
from crossfire.domain.network import client_options, obstacle
from crossfire.text.tokens import cautious_count

VOCABULARY_URL = "https://openaipublic.blob.core.windows.net/encodings/cl100k_base.tiktoken"
VOCABULARY_SHA256 = "223921b76ee99bde995b7ff738513eef100fb51d18c93597a113bcffe865b2a7"
DOWNLOAD_SECONDS = 5.0

# Part of the encoding's definition: where text is split before bytes are merged.
_SPLIT_PATTERN = (
    r"'(?i:[sdmt]|ll|ve|re)|[^\r\n\p{L}\p{N}]?+\p{L}++|\p{N}{1,3}+| ?[^\s\p{L}\p{N}]++[\r\n]*+"
    r"|\s++$|\s*[\r\n]|\s+(?!\S)|\s"
)
_SLICE = 100_000  # characters; a million spaces at once overflow tiktoken's regex stack
_MOST_BYTES = 4_000_000  # the vocabulary has 1.7 MB


class Tokenizer:
    """Settles on one method at the first count and keeps it, so that counts stay comparable."""

    def __init__(self, download: bool, warn: Callable[[str], None] = lambda message: None) -> None:
        self.estimated = False
        self._download, self._warn = download, warn
        self._encoding: tiktoken.Encoding | None = None
        self._loading = threading.Lock()

    def count(self, text: str) -> int:
        encoding = self._load()
        if encoding is None:
            return cautious_count(text)
        return sum(len(encoding.encode_ordinary(text[at : at + _SLICE])) for at in range(0, len(text), _SLICE))

    def _load(self) -> tiktoken.Encoding | None:
        with self._loading:
            if self._encoding is None and not self.estimated:
                try:
                    self._encoding = _encoding(self._download)
                except UsageError as error:
                    self._warn(f"Token counts are estimates, as the tokenizer could not be fetched. {error}")
                self.estimated = self._encoding is None
            return self._encoding


def _encoding(download: bool) -> tiktoken.Encoding | None:
    path = _cache_file()
    vocabulary = _read(path)
    if vocabulary is None and download:
        vocabulary = _download_in_time(path)
    if vocabulary is None:
        return None
    ranks = {base64.b64decode(token): int(rank) for token, rank in map(bytes.split, vocabulary.splitlines())}
    return tiktoken.Encoding("cl100k_base", pat_str=_SPLIT_PATTERN, mergeable_ranks=ranks, special_tokens={})


def _cache_file() -> Path:
    chosen = os.environ.get("TIKTOKEN_CACHE_DIR") or os.environ.get("DATA_GYM_CACHE_DIR")
    folder = Path(chosen) if chosen else user_cache_dir() / "tiktoken"
    return folder / hashlib.sha1(VOCABULARY_URL.encode(), usedforsecurity=False).hexdigest()


def _is_vocabulary(data: bytes) -> bool:
    return hashlib.sha256(data).hexdigest() == VOCABULARY_SHA256


def _read(path: Path) -> bytes | None:
    try:
        data = path.read_bytes()
    except OSError:
        return None
    return data if _is_vocabulary(data) else None


def _download_in_time(path: Path) -> bytes | None:
    """No socket time-out covers a name look-up or a trickle, so a daemon thread does the waiting.

    A download that ends late still fills the cache for the next run. Raises UsageError if a setting is in the way.
    """
    arrived: list[bytes] = []
    errors: list[UsageError] = []

    def download() -> None:
        try:
            data = _fetch()
            if data:
                arrived.append(data)
                _save(path, data)
        except UsageError as error:
            errors.append(error)

    thread = threading.Thread(target=download, name="vocabulary", daemon=True)
    thread.start()
    thread.join(DOWNLOAD_SECONDS)
    if errors:
        raise errors[0]
    return arrived[0] if arrived else None


def _fetch() -> bytes | None:
    data, options = bytearray(), client_options(VOCABULARY_URL)
    try:
        with httpx.stream("GET", VOCABULARY_URL, timeout=30, follow_redirects=True, **options) as response:
            for chunk in response.iter_bytes():
                data += chunk
                if len(data) > _MOST_BYTES:
                    break
    except Exception as error:  # the estimate serves, whatever went wrong
        blocked = obstacle(error, VOCABULARY_URL)
        # A proxy that bars the host is like having no network: there is no setting to fix.
        if blocked and blocked.lasting and not str(error).startswith("403"):
            raise UsageError(f"{blocked.message[0].upper()}{blocked.message[1:]}.") from None
    return bytes(data) if _is_vocabulary(bytes(data)) else None


def _save(path: Path, data: bytes) -> None:
    with contextlib.suppress(OSError):  # a cache that cannot be written only costs another download
        write_atomically(path, data)

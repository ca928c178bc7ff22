"""The Hugging Face hub's client, with our progress lines and our errors in place of its own."""

import hashlib
import io
import logging
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import huggingface_hub
from huggingface_hub import errors
from huggingface_hub.file_download import http_get
from huggingface_hub.utils import build_hf_headers
from tqdm import tqdm

from crossfire.backends.embedded.machine import size
from crossfire.domain.errors import UsageError

_WORTH_PROGRESS_BYTES = 20_000_000


class Download(NamedTuple):
    """The client's own download starts afresh after an interruption, so the part that has come is kept here."""

    repo: str
    file: str
    size: int
    partial: Path  # named for the file's version

    @property
    def missing(self) -> int:
        return self.size - (self.partial.stat().st_size if self.partial.exists() else 0)

    def fetch(self, say: Callable[[str], None]) -> Path:
        with _quietly(self.repo), self.partial.open("ab") as file:
            url, progress = huggingface_hub.hf_hub_url(self.repo, self.file), _progress(self.file, say)
            sizes = {"resume_size": file.tell(), "expected_size": self.size}
            http_get(url, file, headers=build_hf_headers(), tqdm_class=progress, **sizes)
        return self.partial


def list_files(repo: str) -> list[str]:
    with _quietly(repo):
        # Unlike list_repo_files, this call takes a time limit.
        return [file.rfilename for file in huggingface_hub.model_info(repo, timeout=30).siblings or ()]


def plan(repo: str, files: Sequence[str], folder: Path) -> list[Download]:
    downloads = []
    for file in files:
        with _quietly(repo):
            facts = huggingface_hub.get_hf_file_metadata(huggingface_hub.hf_hub_url(repo, file), timeout=300)
            name = hashlib.sha256(f"{file} {facts.etag} {facts.size}".encode()).hexdigest()[:16]
            downloads.append(Download(repo, file, int(facts.size), folder / name))
    return downloads


def _progress(file: str, say: Callable[[str], None]) -> Any:
    """A progress bar class that draws nothing and says each tenth. The client may make two bars for one file."""
    said = 0

    class Progress(tqdm):  # type: ignore[misc]
        monitor_interval = 0

        def __init__(self, **options: Any) -> None:
            super().__init__(total=options.get("total"), initial=options.get("initial", 0), file=io.StringIO())
            self.size, self.done = options.get("total") or 0, options.get("initial", 0)

        def update(self, n: float = 1) -> None:
            nonlocal said
            self.done += n
            if self.size < _WORTH_PROGRESS_BYTES:
                return
            tenths = min(10, int(10 * self.done / self.size))
            if tenths > said:
                said = tenths
                say(f"Downloading {file}: {tenths * 10}% of {size(self.size)}")

    return Progress


@contextmanager
def _quietly(repo: str) -> Iterator[None]:
    logger = logging.getLogger("huggingface_hub")
    level = logger.level
    logger.setLevel(logging.CRITICAL + 1)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except errors.GatedRepoError:
        raise UsageError(f"{repo} is gated. Accept its terms on the Hugging Face hub, and set HF_TOKEN.") from None
    except (errors.RepositoryNotFoundError, errors.HFValidationError):
        raise UsageError(
            f"{repo} is neither a file here nor a repository on the Hugging Face hub.\n"
            "Check the name; a private repository needs HF_TOKEN."
        ) from None
    except Exception as error:  # the client's transports share no base class
        if isinstance(error, OSError) and error.errno and not isinstance(error, ConnectionError):
            raise  # trouble with the disk, which the caller explains
        reason = str(error).strip().partition("\n")[0] or type(error).__name__
        raise UsageError(
            f"Cannot fetch {repo} from the Hugging Face hub: {reason}\n"
            "Check the name and your connection, or give `local:` the path of a GGUF file."
        ) from None
    finally:
        logger.setLevel(level)

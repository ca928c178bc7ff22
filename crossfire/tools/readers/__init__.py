"""Turns the user's files into documents."""

from collections.abc import Callable, Sequence
from pathlib import Path

from crossfire.domain.errors import UsageError
from crossfire.domain.spec import Document


def read_documents(names: Sequence[str], *, warn: Callable[[str], None], say: Callable[[str], None]) -> list[Document]:
    """Raises UsageError."""
    documents = []
    for name in names:
        try:
            documents.append(Document(name=Path(name).name, text=Path(name).read_text("utf-8-sig")))
        except OSError as error:
            raise UsageError(f"Cannot read {name}: {error.strerror}.") from None
        except UnicodeDecodeError:
            raise UsageError(f"{name} is not UTF-8 text.") from None
    return documents

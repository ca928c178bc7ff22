"""What every reader keeps to: its limits, which docs/inputs.md lists, its result and its error."""

from typing import NamedTuple

MB = 1_000_000

MAX_TEXT_BYTES = 50 * MB  # of one text file, and of all inputs together
MAX_FILE_BYTES = 100 * MB  # of a PDF or DOCX, which is mostly pictures when it is this large
MAX_FOLDER_TEXT_FILE_BYTES = 10 * MB  # a larger one in a folder is a log or a dump, unless it is named

MAX_PAGES = 3000
MAX_PDF_STREAM_BYTES = 20 * MB
MAX_PDF_UNPACKED_BYTES = 100 * MB
MAX_DOCX_UNPACKED_BYTES = 30 * MB
MAX_DOCX_PARTS = 10_000
MAX_TAGS = 1_000_000  # of a DOCX or a page that becomes Markdown: its tree takes far more memory than its bytes

MAX_FOLDER_FILES = 10_000
MAX_FOLDER_ENTRIES = 100_000  # counting those that are left out


def megabytes(size: int) -> str:
    return f"{size / MB:,.0f} MB"


class Extracted(NamedTuple):
    """Remarks are worded to follow the file's name."""

    text: str
    warnings: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()


class NotReadable(Exception):
    """The message follows the file's name, and says what to do."""


def short_list(items: list[str], most: int = 5) -> str:
    rest = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(items[:most]) + rest

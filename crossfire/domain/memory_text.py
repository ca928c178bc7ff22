"""A review's memory as compact text, which a comment on a pull request can hold."""

import base64
import zlib
from collections.abc import Iterator

from crossfire.domain.results import CheckedFinding, ReviewMemory

MOST_CHARACTERS = 30_000  # of the text form; a GitHub comment holds 65,536
_MOST_BYTES = 20_000_000  # that a text may unpack to
_VERSION = "v1."


def as_text(whole: ReviewMemory, most: int = MOST_CHARACTERS) -> str:
    """One line of letters, digits and `.+/=`, which is safe inside an HTML comment.

    What does not fit is forgotten, so that the next review reads more. It never reads less.
    """
    for memory in _ever_smaller(whole):
        packed = zlib.compress(memory.model_dump_json(exclude_defaults=True).encode(), 9)
        text = _VERSION + base64.b64encode(packed).decode()
        if len(text) <= most:
            return text
    raise ValueError(f"no memory fits {most} characters")


def from_text(text: str) -> ReviewMemory:
    """Raises ValueError if the text is damaged, cut off or of another version."""
    if not text.startswith(_VERSION):
        raise ValueError("it is of another version")
    unpacker = zlib.decompressobj()
    try:
        data = unpacker.decompress(base64.b64decode(text.removeprefix(_VERSION), validate=True), _MOST_BYTES)
        if unpacker.eof:  # which also means that the checksum is right
            return ReviewMemory.model_validate_json(data)
    except (ValueError, zlib.error):
        pass
    raise ValueError("it is damaged")


def _ever_smaller(whole: ReviewMemory) -> Iterator[ReviewMemory]:
    yield whole
    dismissed = tuple(_shortened(each, 300).model_copy(update={"repro": ""}) for each in whole.dismissed)
    findings = tuple(_shortened(each, 2000) for each in whole.findings)
    memory = whole.model_copy(update={"findings": findings, "refuted": (), "dismissed": dismissed})
    yield memory

    # A file without blocks is read whole, once anything in the change differs.
    most_blocks = max((len(file.blocks) for file in whole.files), default=0)
    while most_blocks:
        most_blocks //= 2
        files = [
            file if len(file.blocks) <= most_blocks else file.model_copy(update={"blocks": ()}) for file in whole.files
        ]
        yield memory.model_copy(update={"files": tuple(files)})
    yield memory.model_copy(update={"files": ()})
    findings = tuple(_shortened(each, 300) for each in whole.findings)
    yield memory.model_copy(update={"files": (), "findings": findings})

    # Once a finding is forgotten, nothing may count as read, or it would never be found again.
    while findings or dismissed:
        if findings:
            findings = findings[: len(findings) * 3 // 4]
        else:
            dismissed = dismissed[1 + len(dismissed) // 4 :]  # the oldest go first
        yield ReviewMemory(prefix=whole.prefix, head=whole.head, findings=findings, dismissed=dismissed)


def _shortened(finding: CheckedFinding, length: int) -> CheckedFinding:
    """A command or a suggestion is of use only if it is whole."""
    changes: dict[str, str | None] = {"output": "", "base_output": ""}
    changes |= {name: getattr(finding, name)[:length] for name in ("quote", "problem", "fix", "reason")}
    if len(finding.repro) > length:
        changes["repro"] = ""
    if len(finding.suggestion or "") > length or len(finding.quote) > length:
        changes["suggestion"] = None
    return finding.model_copy(update=changes)

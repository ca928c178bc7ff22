"""A finding's repro and what it printed, as the user is shown them."""

from crossfire.domain.results import CheckedFinding
from crossfire.text.fences import fence_for
from crossfire.text.phrases import printable

MOST_COMMAND_LINES, MOST_OUTPUT_LINES, LONGEST_LINE = 40, 12, 300
_ON_BASE = {"passes": "passes", "fails": "fails too", "fails alike": "fails in the same way", None: "was not run"}


def transcript(finding: CheckedFinding) -> str:
    """Plain text with no control characters. Empty unless the repro was run, and shows something."""
    if finding.reproduced is None:
        return ""
    command = _shortened(finding.repro, MOST_COMMAND_LINES)
    lines = [f"$ {command[0]}", *command[1:], *_shortened(finding.output, MOST_OUTPUT_LINES)]
    if not finding.reproduced:
        return "\n".join([*lines, "[It passes with the change.]"])
    lines.append(f"[It fails with the change, and {_ON_BASE[finding.on_base]} without it.]")
    if finding.on_base == "fails":
        lines += _shortened(finding.base_output, MOST_OUTPUT_LINES // 2)
    return "\n".join(lines)


def fenced_transcript(finding: CheckedFinding, indent: str = "") -> str:
    """A block of Markdown that nothing in it can close. Empty if there is no transcript."""
    text = transcript(finding)
    if not text:
        return ""
    fence = fence_for(text)
    return "\n".join(indent + line for line in (f"{fence}text", *text.split("\n"), fence))


def _shortened(text: str, most: int) -> list[str]:
    """Mostly its end, where a failure is told."""
    lines = text.splitlines()
    if len(lines) > most:
        start, end = most // 3, most - most // 3
        lines = [*lines[:start], f"[… {len(lines) - most:,} more lines, which --json has]", *lines[-end:]]
    cut = [line if len(line) <= LONGEST_LINE else f"{line[:LONGEST_LINE]} […]" for line in lines]
    return ["\t".join(map(printable, line.split("\t"))) for line in cut]

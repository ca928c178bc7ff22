"""Removes the thinking that some models put before their answer."""

import re

from crossfire.text.fences import in_fence, trim

_NAMES = "(?i:think|thinking|thoughts?|reasoning|reflection|scratchpad)"
_OPENING = re.compile(rf"<{_NAMES}>|\[THINK\]")
_CLOSING = re.compile(rf"(?<!`)(?:</{_NAMES}>|\[/THINK\])")
_LEADING = re.compile(rf"\s*+(?:{_OPENING.pattern})")
_SPOKEN_OF = re.compile(r"[,:]| (?:tags?|blocks?|elements?|tokens?|is|are|and|or|marks|opens|starts|begins)\b")
_RUNS_ON = re.compile(r"""[`"'”’),.;]|[ \t]++[a-z]""")
_ALREADY_ANSWERING = re.compile(r'\s*+(?:```|\{\s*+"|[#* -]*+(?:STRENGTHS|WEAKNESSES|SEVERITY)\b)')
_ANSWER = re.compile(
    r"""<answer>|^[#* ]{0,8}+final answer(?::\*{0,2}|\*{0,2}:|\*{0,2}$)|^(?=\{\s*+"crossfire_synthesis")""",
    re.IGNORECASE | re.MULTILINE,
)


def strip_thinking(text: str) -> str:
    """The answer alone. Thinking that is never closed leaves nothing, unless the answer's start is marked."""
    position = 0
    while (opening := _LEADING.match(text, position)) and not _SPOKEN_OF.match(text, opening.end()):
        closing = _CLOSING.search(text, opening.end()) or _ANSWER.search(text, opening.end())
        if not closing:
            return ""
        position = closing.end()
    position = position or _end_of_unopened(text)
    if not position:
        return text
    answer = trim(text[position:].lstrip(" \t"))
    if answer.startswith("<answer>") or text.endswith("<answer>", 0, position):
        return trim(answer.removeprefix("<answer>").removesuffix("</answer>"))
    return answer


def _end_of_unopened(text: str) -> int:
    """Some chat templates write the opening tag themselves, so that the reply holds only the closing one."""
    closing = _CLOSING.search(text)
    if not closing or _OPENING.search(text, 0, closing.start()) or in_fence(text, closing.start()):
        return 0
    before = text[: closing.start()]
    line = before[before.rfind("\n") + 1 :]
    if _ALREADY_ANSWERING.match(text) or line.startswith(">") or line.count('"') % 2 or '{"' in line:
        return 0  # the tag is being quoted
    ends_a_thought = not line or line[-1].isalnum() or line.rstrip().endswith((".", "!", "?", "…", "。"))
    if ends_a_thought and not before.rstrip().endswith(":") and not _RUNS_ON.match(text, closing.end()):
        return closing.end()
    return 0

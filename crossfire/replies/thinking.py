"""Takes a model's thinking off its reply."""

import re
from itertools import islice

from crossfire.text.fences import in_fence, trim

_NAMES = "(?i:think|thinking|thoughts?|reasoning|reflection|scratchpad|seed:think)"
_PAIRS = {
    "[THINK]": "[/THINK]",
    "◁think▷": "◁/think▷",
    "<|begin_of_thought|>": "<|end_of_thought|>",
    "<|START_THINKING|>": "<|END_THINKING|>",
}
_OPENING = re.compile(rf"<{_NAMES}>|{'|'.join(map(re.escape, _PAIRS))}")
_CLOSING = re.compile(rf"(?<!`)(?:</{_NAMES}>|{'|'.join(map(re.escape, _PAIRS.values()))})")
_LEADING = re.compile(rf"[\s\ufeff]*+(?P<tag>{_OPENING.pattern})")
# gpt-oss's channels, where a server leaves them in the text.
_CHANNEL = re.compile(r"\s*+(?:<\|start\|>assistant)?(?P<tag><\|channel\|>)(?:analysis|commentary|final)\b")
_FINAL_CHANNEL = re.compile(
    r"<\|channel\|>final\b[^\n]{0,40}?<\|message\|>(.*?)(?:<\|(?:return|end)\|>\s*+)?\Z", re.DOTALL
)
_COMPARED = 300  # characters beside a tag, by which the user's own is known
_MOST_COMPARED = 50  # places in the material
_SPOKEN_OF = re.compile(r"[,:]| (?:tags?|blocks?|elements?|tokens?|is|are|and|or|marks|opens|starts|begins)\b")
_RUNS_ON = re.compile(r"""[`"'”’),.;]|[ \t]++[a-z]""")
_ALREADY_ANSWERING = re.compile(r'\s*+(?:```|\{\s*+"|[#* -]*+(?:STRENGTHS|WEAKNESSES|SEVERITY)\b)')
_ANSWER = re.compile(
    r"""<answer>|^[#* ]{0,8}+final answer(?::\*{0,2}|\*{0,2}:|\*{0,2}$)"""
    r"""|^(?=<work[ >])|^(?=\{\s*+"crossfire_synthesis")""",
    re.IGNORECASE | re.MULTILINE,
)
_MAX_LAYERS = 8  # of sections of thinking; the bound keeps the time linear


def strip_thinking(text: str, material: str = "") -> str:
    """The answer alone. Thinking that is never closed leaves nothing, unless the answer's start is marked.

    `material` is what the model was given to work on. A section that comes from there is part of the answer.
    """
    channel = _CHANNEL.match(text)
    if channel and not _is_given(text, channel, material):
        final = _FINAL_CHANNEL.search(text)
        return trim(final[1]) if final else ""
    position = layers = 0
    while True:
        opening = _LEADING.match(text, position)
        if not opening or _SPOKEN_OF.match(text, opening.end()):
            break
        closing = None
        layers += 1
        if layers <= _MAX_LAYERS:
            if _is_given(text, opening, material):
                break
            # Its own closing tag comes first: the thinking may speak of others.
            own = re.compile(f"(?<!`){re.escape(_closing_of(opening['tag']))}", re.IGNORECASE)
            closing = own.search(text, opening.end())
        closing = closing or _CLOSING.search(text, opening.end()) or _ANSWER.search(text, opening.end())
        if not closing:
            return ""
        position = closing.end()
    position = position or _end_of_unopened(text, material)
    if not position:
        return text
    answer = trim(text[position:].lstrip(" \t"))
    if answer.startswith("<answer>") or text.endswith("<answer>", 0, position):
        return trim(answer.removeprefix("<answer>").removesuffix("</answer>"))
    return answer


def _closing_of(tag: str) -> str:
    return _PAIRS.get(tag, f"</{tag[1:]}")


def _is_given(text: str, opening: re.Match[str], material: str) -> bool:
    """Whether the section that opens here is one of the material's, perhaps edited."""
    tag, closing = opening["tag"], _closing_of(opening["tag"])
    places = _places(tag, material)
    if not places:
        return False

    def section(source: str, start: int) -> str:
        return source[start : start + _COMPARED].partition(closing)[0]

    if any(_are_alike(section(text, opening.end("tag")), section(material, place.end())) for place in places):
        return True
    # It may be rewritten past knowing, as in a translation. But <think> is the models' own tag, and of two the first
    # is thinking.
    following = _LEADING.match(text.partition(closing)[2])
    opens_a_text = any(material.endswith(">\n", 0, place.start()) for place in places)
    return (
        opens_a_text and tag not in ("<think>", "<|channel|>", *_PAIRS) and not (following and following["tag"] == tag)
    )


def _places(tag: str, material: str) -> list[re.Match[str]]:
    return list(islice(re.finditer(re.escape(tag), material), _MOST_COMPARED))


def _are_alike(one: str, other: str) -> bool:
    first, second = (
        {text[at : at + 4] for at in range(max(1, len(text) - 3))} for text in (one.strip(), other.strip())
    )
    return len(first & second) >= 0.4 * len(first | second)


def _end_of_unopened(text: str, material: str) -> int:
    """Some chat templates write the opening tag themselves, so that the reply holds only the closing one."""
    closing = _CLOSING.search(text)
    if not closing or _OPENING.search(text, 0, closing.start()) or in_fence(text, closing.start()):
        return 0
    before = text[: closing.start()]
    lead = before[-_COMPARED:]
    for place in _places(closing[0], material):
        if _are_alike(lead, material[max(0, place.start() - len(lead)) : place.start()]):
            return 0
    line = before[before.rfind("\n") + 1 :]
    if _ALREADY_ANSWERING.match(text) or line.startswith(">") or line.count('"') % 2 or '{"' in line:
        return 0  # the tag is being quoted
    ends_a_thought = not line or line[-1].isalnum() or line.rstrip().endswith((".", "!", "?", "…", "。"))
    if ends_a_thought and not before.rstrip().endswith(":") and not _RUNS_ON.match(text, closing.end()):
        return closing.end()
    return 0

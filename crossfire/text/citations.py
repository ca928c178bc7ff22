"""Audits a text's citations by code: numbers against the list of references, and addresses against known sources."""

import re
from collections.abc import Iterable
from urllib.parse import unquote

from crossfire.text.fences import fences

_HEADING = re.compile(
    r"^[ \t]*+(?:#{1,6}[ \t]*+|\*\*)?(?:\d+\.[ \t]*+)?(?:references|sources|bibliography|works cited|citations|notes)"
    r"[ \t:*]*+$",
    re.IGNORECASE | re.MULTILINE,
)
_ENTRY = re.compile(r"^[ \t]*+(?:[-*][ \t]++)?\**(?:\[\^?(\d{1,3})\]|(\d{1,3})[.)](?=[ \t*]))", re.MULTILINE)
_BRACKETED_ENTRY = re.compile(r"^[ \t]*+(?:[-*][ \t]++)?\[\^?(\d{1,3})\]:?[ \t]++\S", re.MULTILINE)
# A bracket straight after a one-letter or snake_case name is an index, as in x[1].
_CITATION = re.compile(r"(?<!\b[A-Za-z])(?<!_[a-z])\[\^?(\d{1,3}(?:[ ]?[,;–-][ ]?\d{1,3}){0,20})\](?!\()")
_NOT_PROSE = re.compile(r"`[^`\n]*+`|^[ \t]*+>.*+|\"[^\"\n]{0,500}\"|“[^”\n]{0,500}”", re.MULTILINE)
_ADDRESS = re.compile(r"https?://[^\s<>\"'`\]|]++", re.IGNORECASE)


def numbering_faults(text: str) -> list[str]:
    """A number with no reference, and a reference never cited. Numbers in code and quotations are not citations."""
    text = _without_code(text)
    headings = list(_HEADING.finditer(text))
    if headings and _ENTRY.search(text, headings[-1].end()):
        start = headings[-1].end()
        following = re.search(r"^#{1,6} ", text[start:], re.MULTILINE)
        end = start + following.start() if following else len(text)
        listed = {int(entry[1] or entry[2]) for entry in _ENTRY.finditer(text[start:end])}
        body = text[:start] + text[end:]
    else:
        listed = {int(number) for number in _BRACKETED_ENTRY.findall(text)}
        body = _BRACKETED_ENTRY.sub("", text)
    cited = _numbers_in(body)
    # A quotation can end in a real citation, so it still counts as a use.
    return [
        *(
            f"[{n}] is cited, but there is no such reference."
            for n in sorted(_numbers_in(_NOT_PROSE.sub("", body)) - listed)
        ),
        *(f"Reference [{number}] is never cited." for number in sorted(listed - cited)),
    ]


def addresses_in(text: str) -> list[str]:
    found = []
    for address in _ADDRESS.findall(text):
        address = address.rstrip(".,;:!?*_”’")
        while address.endswith(")") and address.count(")") > address.count("("):
            address = address[:-1].rstrip(".,;:!?")
        found.append(address)
    return list(dict.fromkeys(found))


def unknown_addresses(text: str, sources: Iterable[str]) -> list[str]:
    known = set(map(_normal, sources))
    return [address for address in addresses_in(_without_code(text)) if _normal(address) not in known]


def _numbers_in(text: str) -> set[int]:
    numbers: set[int] = set()
    for citation in _CITATION.findall(text):
        spans = [[int(end) for end in re.split("[–-]", span)] for span in re.split("[,;]", citation)]
        if all(span[0] for span in spans):  # [0, 1] is an interval
            numbers.update(number for span in spans for number in range(span[0], span[-1] + 1))
    return numbers


def _without_code(text: str) -> str:
    pieces, position = [], 0
    for fence in fences(text):
        pieces.append(text[position : fence.start])
        position = fence.end
    return "".join([*pieces, text[position:]])


def _normal(address: str) -> str:
    """The scheme, `www.`, a closing slash, a fragment and tracking parameters do not make another page."""
    page, _, query = unquote(address.split("#")[0]).partition("?")
    host, _, path = page.split("://", 1)[-1].partition("/")
    kept = "&".join(part for part in query.split("&") if not part.startswith("utm_"))
    return f"{host.lower().removeprefix('www.')}/{path.rstrip('/')}?{kept}"

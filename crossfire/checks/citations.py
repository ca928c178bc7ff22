"""Audits a text's citations by code: numbers against the list of references, and addresses against known sources."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from crossfire.domain.results import SearchHit
from crossfire.domain.sources import page_of
from crossfire.text.fences import fences

_HEADING = re.compile(
    r"^[ \t]*+(?:#{1,6}[ \t]*+|\*\*)?(?:\d+\.[ \t]*+)?(?:references|sources|bibliography|works cited|citations|notes)"
    r"[ \t:*]*+$",
    re.IGNORECASE | re.MULTILINE,
)
_ENTRY = re.compile(r"^[ \t]*+(?:[-*][ \t]++)?\**(?:\[\^?(\d{1,3})\]|(\d{1,3})[.)](?=[ \t*]))", re.MULTILINE)
_BRACKETED_ENTRY = re.compile(r"^[ \t]*+(?:[-*][ \t]++)?\[\^?(\d{1,3})\]:?[ \t]++\S", re.MULTILINE)
_PAGES = r"(?:pp?\.?|pages?)[ \xa0]?\d{1,4}(?: ?[–-] ?\d{1,4})?"
_PLACE = r"(?:§|sec(?:tion|\.)|table|fig(?:ure|\.)|ch(?:apter|\.)|slide|para\.|abstract)[^\[\];\n]{0,30}"
_WHERE = rf"(?:[,:] ?(?:{_PAGES}(?:, ?\d{{1,4}}(?![\d:]|, ?p))*+|{_PLACE})){{0,2}}"
_ONE = rf"\^?\d{{1,3}}{_WHERE}"
_CITE = re.compile(rf"(\d{{1,3}})(?: ?[–-] ?\^?(\d{{1,3}}))?({_WHERE})", re.IGNORECASE)
# It may be the words of a link. A bracket straight after a one-letter or snake_case name is an index, as in x[1].
_CITATION = re.compile(
    rf"(?<!\b[A-Za-z])(?<!_[a-z])\[({_ONE}(?: ?[,;–-] ?{_ONE}){{0,20}})\](?:\(https?://[^\s)]{{1,500}}\))?(?!\()",
    re.IGNORECASE,
)
_NOT_PROSE = re.compile(r"`[^`\n]*+`|^[ \t]*+>.*+|\"[^\"\n]{0,500}\"|“[^”\n]{0,500}”", re.MULTILINE)
_ADDRESS = re.compile(r"https?://[^\s<>\"'`\]|]++", re.IGNORECASE)
_LONGEST_PAGE_RANGE = 100


class Cite(NamedTuple):
    number: int
    pages: tuple[int, ...] = ()


class Citation(NamedTuple):
    start: int
    end: int
    cites: tuple[Cite, ...]


def split_references(text: str) -> tuple[str, dict[int, str]]:
    """The text with its code and its list of references blanked out, and each reference by its number."""
    text = _without_code(text)
    headings = list(_HEADING.finditer(text))
    start = headings[-1].end() if headings else 0
    if headings and _ENTRY.search(text, start):
        following = re.compile(r"^#{1,6} ", re.MULTILINE).search(text, start)
        end = following.start() if following else len(text)
        entries = list(_ENTRY.finditer(text, start, end))
        ends = [*(entry.start() for entry in entries[1:]), end]
        listed = {
            int(entry[1] or entry[2]): text[entry.end() : stop].strip()
            for entry, stop in zip(entries, ends, strict=False)
        }
        return text[:start] + _blank(text[start:end]) + text[end:], listed
    listed = {int(entry[1]): text[entry.end() - 1 :].partition("\n")[0] for entry in _BRACKETED_ENTRY.finditer(text)}
    return _BRACKETED_ENTRY.sub(lambda entry: _blank(entry[0]), text), listed


def citations_in(body: str) -> Iterator[Citation]:
    for match in _CITATION.finditer(body):
        cites: list[Cite] = []
        for first, last, where in _CITE.findall(match[1]):
            pages = _pages_in(where)
            cites += [Cite(number, pages) for number in range(int(first), int(last or first) + 1)]
        if cites and all(cite.number for cite in cites):  # [0, 1] is an interval
            yield Citation(*match.span(), tuple(cites))


def _pages_in(where: str) -> tuple[int, ...]:
    pages: list[int] = []
    for first, last in re.findall(r"(\d+)(?: ?[–-] ?(\d+))?", re.sub(_PLACE, "", where, flags=re.IGNORECASE)):
        pages += range(int(first), int(last or first) + 1)[:_LONGEST_PAGE_RANGE]
    return tuple(pages)


def linked_references(body: str) -> dict[int, str]:
    """Citations that are links need no list."""
    return {int(number): address for number, address in re.findall(r"\[(\d{1,3})\]\((https?://[^\s)]+)\)", body)}


def with_references(text: str, hits: Sequence[SearchHit]) -> str:
    """A provider's search model writes [1], and sends the first address beside the text."""
    body, listed = split_references(text)
    numbers = sorted(number for number in _numbers_in(body) if number <= len(hits))
    if not numbers or listed or linked_references(body):
        return text
    entries = [f"[{n}] {' '.join(hits[n - 1].title.split())} {hits[n - 1].url}".replace("  ", " ") for n in numbers]
    return "\n\n".join([text.rstrip(), "## References", *entries])


def numbering_faults(text: str) -> list[str]:
    """A number with no reference, and a reference never cited. Numbers in code and quotations are not citations."""
    body, references = split_references(text)
    listed = {*references, *linked_references(body)}
    unlisted = _numbers_in(_NOT_PROSE.sub("", body)) - listed
    uncited = listed - _numbers_in(body)  # a quotation can end in a real citation, so it still counts as a use
    faults = [f"[{number}] is cited, but there is no such reference." for number in sorted(unlisted)]
    return faults + [f"Reference [{number}] is never cited." for number in sorted(uncited)]


def addresses_in(text: str) -> list[str]:
    found = []
    for address in _ADDRESS.findall(text):
        address = address.rstrip(".,;:!?*_”’")
        while address.endswith(")") and address.count(")") > address.count("("):
            address = address[:-1].rstrip(".,;:!?")
        found.append(address)
    return list(dict.fromkeys(found))


def unknown_addresses(text: str, sources: Iterable[str]) -> list[str]:
    known = set(map(page_of, sources))
    return [address for address in addresses_in(_without_code(text)) if page_of(address) not in known]


def _numbers_in(text: str) -> set[int]:
    return {cite.number for citation in citations_in(text) for cite in citation.cites}


def _without_code(text: str) -> str:
    """All else stays in its place."""
    pieces, position = [], 0
    for fence in fences(text):
        pieces += [text[position : fence.start], _blank(text[fence.start : fence.end])]
        position = fence.end
    return "".join([*pieces, text[position:]])


def _blank(text: str) -> str:
    return re.sub(r"[^\n]", " ", text)

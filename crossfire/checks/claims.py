"""The sentences of a text that cite something, and the source that each citation means."""

import re
from collections import deque
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import NamedTuple

from crossfire.checks.citations import Citation, Cite, addresses_in, citations_in, linked_references, split_references
from crossfire.checks.facts import blanked
from crossfire.context.terms import terms
from crossfire.domain.sources import Source, page_of
from crossfire.text.sentences import SENTENCE_END

HEAD = 3000  # characters of a file in which its title and authors are sought

_BLOCK = re.compile(r"\n[ \t>]*+(?:\n|(?=[-*+] |\d{1,3}[.)] |#|\|))|^#.*+\n", re.MULTILINE)
_SENTENCE_END = re.compile(SENTENCE_END)
_QUOTED = re.compile(r'"[^"\n]{0,1000}(?=.")|“[^”\n]{0,1000}(?=.”)')
_MARKER = re.compile(r"[\s>#]*+(?:[-*+] |\d{1,3}[.)] )?\s*+")


class Sentence(NamedTuple):
    text: str
    words: str  # without its citations
    citations: tuple[Citation, ...]  # with their places in the whole text

    @property
    def cites(self) -> list[Cite]:
        return list(dict.fromkeys(cite for citation in self.citations for cite in citation.cites))


def cited_sentences(text: str) -> list[Sentence]:
    body = split_references(text)[0]
    plain = blanked(body, [match.span() for match in re.finditer(r"`[^`\n]*+`", body)])
    citations = deque(citations_in(plain))
    masked = _QUOTED.sub(lambda quoted: re.sub("[.!?]", ",", quoted[0]), plain.replace("\0", "x"))
    masked = blanked(masked, [citation[:2] for citation in citations]).replace("\0", "\x01")
    found: list[Sentence] = []
    start = worded_start = 0
    for end in _sentence_ends(masked):
        own = []
        while citations and citations[0].start < end:
            own.append(citations.popleft())
        if re.search(r"[^\W_]", masked[start:end]):
            worded_start = start
        if own:  # a citation that stands alone, as below a quotation, is for the words before it
            found.append(_sentence(body, worded_start, end, own))
        start = end
    return found


def _sentence(body: str, start: int, end: int, citations: Sequence[Citation]) -> Sentence:
    marker = _MARKER.match(body, start)
    if marker:
        start = marker.end()
    text = body[start:end]
    words = blanked(text, [(each.start - start, each.end - start) for each in citations]).replace("\0", "")
    return Sentence(" ".join(text.split()).strip("| "), words.strip(), tuple(citations))


def _sentence_ends(masked: str) -> list[int]:
    """A citation after a full stop belongs to the sentence before it, unless it starts a line."""
    ends = {match.end() for match in _BLOCK.finditer(masked)}
    for match in _SENTENCE_END.finditer(masked.replace("\x01", " ")):
        on_its_line = match[0].partition("\n")[0]
        ends.add(match.start() + len(on_its_line))
    return sorted(ends | {len(masked)})


def sources_meant(text: str, sources: Sequence[Source], texts: Mapping[str, str]) -> dict[int, Source]:
    """By the text's own numbers. Its list of references decides, and without an entry the number is the run's."""
    body, listed = split_references(text)
    meant = {source.number: source for source in sources}
    for number, entry in (linked_references(body) | listed).items():
        own = meant.pop(number, None)
        source = _named_in(entry, [own, *sources] if own else sources, texts)
        if source:
            meant[number] = source
    return meant


def _named_in(entry: str, sources: Sequence[Source], texts: Mapping[str, str]) -> Source | None:
    """By its address, its path, its file's name, its title, or else the words with which the file begins."""
    pages, words = set(map(page_of, addresses_in(entry))), set(terms(entry))

    def begins_alike(file: Source) -> bool:
        head = terms(texts.get(file.document, "")[:HEAD])
        return len(words) > 2 and len(words.intersection(head)) >= 0.6 * len(words)

    def has_its_title(source: Source) -> bool:
        return not pages and len(source.title) > 8 and source.title.casefold() in entry.casefold()

    files = [source for source in sources if source.document]
    candidates = chain(
        (source for source in sources if source.address and page_of(source.address) in pages),
        (file for file in files if file.document in entry),
        (file for file in files if file.document.rpartition("/")[2] in entry),
        filter(has_its_title, sources),
        filter(begins_alike, files),
    )
    return next(candidates, None)

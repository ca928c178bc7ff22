"""Fingerprints of a change's blocks, by which a later version of it is compared with the one that was read.

They rest on the changed lines, their nearest neighbours and the lines that they are indented under, and not on line
numbers, paths or commits.
"""

import hashlib
import json
import zlib
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from crossfire.domain.change import ChangedFile, Hunk
from crossfire.domain.results import ReadFile

# A long run of changed lines is cut where their content says, so that an edit moves no cut but the nearest.
SHORTEST, LONGEST, CUT_EVERY = 3, 12, 3
REACH = 3  # lines within which a neighbour is sought


class Block(NamedTuple):
    line: int  # its first, after the change
    size: int  # in lines
    added: int  # of those
    text: str


def digest_of(text: str, key: str = "") -> str:
    return hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=8, key=key.encode()).hexdigest()


def change_digest(files: Sequence[ChangedFile]) -> str:
    listed = sorted((file.path, file.fate, [block.text for block in blocks_of(file)]) for file in files)
    return hashlib.sha256(json.dumps(listed).encode()).hexdigest()[:40]


def fingerprinted(file: ChangedFile, key: str) -> ReadFile:
    """The key is the digest of the whole change, so that nobody can prepare two blocks with one fingerprint."""
    blocks = tuple((digest_of(block.text, key), block.line) for block in blocks_of(file))
    return ReadFile(path=file.path, fate=file.fate, blocks=blocks)


def blocks_of(file: ChangedFile) -> Iterator[Block]:
    for hunk in file.hunks:
        numbers = [number for number, _ in hunk.numbered()]
        for first, last, headings in _with_headings(hunk):
            above = headings + _neighbour(hunk.lines[max(0, first - REACH) : first][::-1])
            below = _neighbour(hunk.lines[last : last + REACH])
            for start, end in _pieces(hunk.lines, first, last):
                lines = [above if start == first else "", *hunk.lines[start:end], below if end == last else ""]
                added = sum(line[0] == "+" for line in hunk.lines[start:end])
                yield Block(numbers[start], end - start, added, "\n".join(lines))


def _with_headings(hunk: Hunk) -> Iterator[tuple[int, int, str]]:
    """Each run of changed lines, with the base's lines that it is indented under: two functions may begin alike."""
    headings: list[str] = []
    seen = 0
    for first, last in _changed_runs(hunk):
        for text in (line[1:] for line in hunk.lines[seen:first] if line[0] != "+"):
            if text.strip() and not text.lstrip().startswith((")", "{")):  # those only end a heading
                while headings and _indent(headings[-1]) >= _indent(text):
                    headings.pop()
                headings.append(text)
        seen = first
        depth = _indent(_neighbour(hunk.lines[first:last])[1:])
        yield first, last, "".join(f" {text}\n" for text in headings if _indent(text) < depth)


def _indent(text: str) -> int:
    return len(text) - len(text.lstrip())


def _changed_runs(hunk: Hunk) -> Iterator[tuple[int, int]]:
    start = 0
    for is_changed, lines in groupby(hunk.lines, key=lambda line: line[0] != " "):
        end = start + len(list(lines))
        if is_changed:
            yield start, end
        start = end


def _neighbour(lines: Sequence[str]) -> str:
    return next((f" {line[1:]}" for line in lines if line[1:].strip()), "")


def _pieces(lines: Sequence[str], first: int, last: int) -> Iterator[tuple[int, int]]:
    start = first
    for end in range(first + 1, last + 1):
        text = lines[end - 1][1:].strip()
        is_cut = zlib.crc32(text.encode(errors="surrogatepass")) % CUT_EVERY == 0  # so is a blank line
        if end == last or end - start == LONGEST or (end - start >= SHORTEST and is_cut):
            yield start, end
            start = end

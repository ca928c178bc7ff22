"""Chooses how a file is split, by its name or else by its content."""

import re
from collections.abc import Iterator
from dataclasses import replace

from crossfire.context.chunks.chunk import LINE_BREAKS, LONGEST, Chunk, File, cut, trim
from crossfire.context.chunks.code import split_code
from crossfire.context.chunks.prose import split_prose
from crossfire.context.outline import language

_PROSE = {"md", "markdown", "rst", "pdf", "docx"}
_ROWS = {"csv", "tsv"}
_CODE_WITHOUT_A_GRAMMAR = "c h cc cpp hpp cs kt rb php swift scala lua pl sh sql css json yaml yml toml"
_CODE = set(_CODE_WITHOUT_A_GRAMMAR.split())
_CODE_LINE = re.compile(
    r"[;{}]\s*$|^\s*(?:def|class|import|from \S+ import|return|#include|func|fn)\b|^\s*[\w.\[\]]+ [+:]?= ", re.MULTILINE
)


def split(path: str, text: str) -> list[Chunk]:
    """In the file's order. They cover all but blank space."""
    chunks = []
    for chunk in _untrimmed(File(path, text)):
        start, end = trim(text, chunk.span)
        if start < end:
            chunks.append(replace(chunk, start=start, end=end))
    return chunks


def split_at_line_ends(path: str, text: str) -> list[Chunk]:
    """For a reader who goes by line numbers. A line that several chunks share goes to the first."""
    chunks = []
    taken = 0
    for chunk in split(path, text):
        first = max(chunk.first, taken + 1)
        if first <= chunk.last:
            start, end = chunk.file.lines(first, chunk.last)
            chunks.append(replace(chunk, start=start, end=end))
            taken = chunk.last
    return chunks


def _untrimmed(file: File) -> Iterator[Chunk]:
    suffix = file.path.rpartition(".")[2].lower()
    if suffix in _ROWS:
        return _split_rows(file)
    if language(file.path) or suffix in _CODE or (suffix not in _PROSE and _looks_like_code(file.text)):
        return split_code(file, (0, len(file.text)))
    return split_prose(file)


def _looks_like_code(text: str) -> bool:
    if "\n```" in text:
        return False
    middle = len(text) // 2
    sample = f"{text[:8000]}\n{text[middle : middle + 8000]}"
    lines = [line[:200] for line in sample.split("\n") if line.strip()]
    code_lines = [line for line in lines if _CODE_LINE.search(line)]
    return len(lines) > 4 and len(code_lines) > len(lines) / 5


def _split_rows(file: File) -> Iterator[Chunk]:
    """Rows of CSV and the like, which mean little without the first."""
    header_end = file.text.find("\n", 0, LONGEST)
    header = ((0, header_end),) if header_end > 0 else ()
    for start, end in cut(file.text, (0, len(file.text)), LINE_BREAKS):
        yield Chunk(file, start, end, header, is_code=True)

"""Tells a block of code that names no file from an example, by comparing it with what else there is."""

import posixpath
import re
from collections.abc import Collection, Mapping, Sequence

from crossfire.checks.definitions import by_indentation
from crossfire.edits.blocks import Block
from crossfire.edits.groups import has_groups
from crossfire.text.languages import LANGUAGE_OF, language_of

_NO_PROGRAM = ("", "txt", "md", "rst", "csv", "json", "toml", "yaml", "ini", "xml")
_USUAL_NAMES = {"go": "main.go", "rs": "main.rs", "c": "main.c", "cpp": "main.cpp", "html": "index.html"}
_JAVA_CLASS = re.compile(r"^public (?:\w+ )*?(?:class|interface|enum|record) (\w+)", re.MULTILINE)


def lone_program(blocks: Sequence[Block]) -> Block | None:
    """The block that holds the code, if all others only show its use."""
    code = [block for block in blocks if _is_code(block)]
    programs = [block for block in code if block.language != "sh"] or code
    if not programs or any(has_groups(block.body) for block in blocks):
        return None
    main = max(programs, key=lambda block: (bool(_defined(block.body)), len(block.body)))
    for other in programs:
        if other is not main and (other.language != main.language or _defined(other.body)):
            return None
    return main


def usual_name(block: Block) -> str:
    java_class = _JAVA_CLASS.search(block.body) if block.language == "java" else None
    if java_class:
        return f"{java_class[1]}.java"
    return _USUAL_NAMES.get(block.language, f"solution.{block.language}")


def is_new_version(block: Block, path: str, text: str) -> bool:
    """Whether the block could take the file's place: it is no quotation from it, and no example of its use."""
    if block.language not in (language_of(path), "") or block.is_transcript or block.body.strip() in text:
        return False
    defined = _defined(text)
    if defined:
        return not defined.isdisjoint(_defined(block.body))
    return len(block.body) * 2 >= len(text)


def original_of(block: Block, texts: Mapping[str, str]) -> str | None:
    """The file of which the block is a new version: it shares a definition with it, or else most of its lines."""
    lines, shared = _lines(block.body), {}
    for path, text in texts.items():
        count = len(lines & _lines(text))
        if is_new_version(block, path, text) and (_defined(text) or count * 2 >= len(_lines(text))):
            shared[path] = count
    return max(shared, key=shared.__getitem__, default=None)


def only_shows_use(blocks: Sequence[Block], files: Collection[str]) -> bool:
    """Whether each block of code refers to one of the files by its name, and is no version of it."""

    def refers_to(block: Block, path: str) -> bool:
        stem = posixpath.splitext(posixpath.basename(path))[0]
        return stem in re.findall(r"[\w-]+", block.body) and not _defined(block.body)

    code = [block for block in blocks if _is_code(block) and block.language != "sh"]
    return all(any(refers_to(block, path) for path in files) for block in code)


def is_program(language: str) -> bool:
    return language in LANGUAGE_OF and language not in _NO_PROGRAM


def _lines(text: str) -> set[str]:
    return {line.strip() for line in text.split("\n")} - {""}


def _is_code(block: Block) -> bool:
    return is_program(block.language) and block.closed and bool(block.body.strip()) and not block.is_transcript


def _defined(text: str) -> set[str]:
    return {found.name for found in by_indentation(text.split("\n")) if found.kind != "variable"}

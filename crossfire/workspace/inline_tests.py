"""Tests inside source files: Rust's test modules and functions, doctests, and Vitest's in-source tests."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from tree_sitter import Node

from crossfire.context.outline import language, syntax_tree
from crossfire.workspace.additions import only_adds

_SIGNS = {"rust": ("test", "```"), "python": (">>>",), "javascript": ("import.meta.vitest",)}
_RUST_TEST = re.compile(rb"#\[(?:cfg\((?:all\()?test\b|(?:\w+::)*(?:test|rstest|test_case)\b)")
_RUST_LEADS = ("attribute_item", "line_comment", "block_comment")
_RUST_DOC = re.compile(r"\s*//[/!] ?")
_RUST_FENCE = re.compile(r"\s*```+\s*(?:(?:rust|should_panic|no_run|compile_fail|edition\d+|E\d+)[, ]*)*$")


class Region(NamedTuple):
    start: int  # the index of its first line
    end: int  # and of the line after it
    tests: str  # its lines without any prose
    can_move: bool = False  # it means the same at the end of the file


class InlineTests:
    """Those of two versions of a file."""

    def __init__(self, path: str, old: str | None, new: str | None) -> None:
        self._old_lines, self._new_lines = (old or "").split("\n"), (new or "").split("\n")
        self._old, _ = _regions(path, old or "")
        self._new, self._is_sound = _regions(path, new or "")
        self._pairs = _paired(self._old, self._new)
        self._grown = [(was, now) for was, now in self._pairs.items() if was.tests != now.tests]

    @property
    def are_kept(self) -> bool:
        """Whether each of the old tests is still there, with nothing but added lines."""
        if len(self._pairs) == len(self._old):
            return True
        # The grammar finds little in a file with a syntax error, which is reported as such.
        new = "\n".join(_RUST_DOC.sub("", line, count=1).strip() for line in self._new_lines)
        return not self._is_sound and all(only_adds(_bare(region.tests), new) for region in self._old)

    def with_original_tests(self) -> str:
        """The new file, less what was added to the existing tests."""
        swaps = {new: self._old_lines[old.start : old.end] for old, new in self._grown}
        return _swapped(self._new_lines, swaps)

    def without_source(self) -> str:
        """The old file with the new tests, as far as they have a place in it."""
        swaps = {old: self._new_lines[new.start : new.end] for old, new in self._grown}
        swaps |= {old: [] for old in self._old if old not in self._pairs and old.can_move}
        paired = set(self._pairs.values())
        added = [self._new_lines[new.start : new.end] for new in self._new if new not in paired and new.can_move]
        text = _swapped(self._old_lines, swaps)
        return "".join([text, *("\n{}\n".format("\n".join(lines)) for lines in added)])


def _swapped(lines: Sequence[str], swaps: dict[Region, list[str]]) -> str:
    parts: list[str] = []
    position = 0
    for region in sorted(swaps):
        parts += [*lines[position : region.start], *swaps[region]]
        position = region.end
    return "\n".join([*parts, *lines[position:]])


def _paired(old: Sequence[Region], new: Sequence[Region]) -> dict[Region, Region]:
    """By their content, since a test may move with the function that it belongs to."""
    by_tests: defaultdict[str, list[Region]] = defaultdict(list)
    for region in reversed(new):
        by_tests[region.tests].append(region)
    pairs = {region: by_tests[region.tests].pop() for region in old if by_tests[region.tests]}
    free = sorted(region for regions in by_tests.values() for region in regions)
    for region in old:
        if region not in pairs:
            grown = next((other for other in free if only_adds(region.tests, other.tests)), None)
            if grown:
                free.remove(grown)
                pairs[region] = grown
    return pairs


def _regions(path: str, text: str) -> tuple[list[Region], bool]:
    """And whether the file could be parsed."""
    kind = language(path) or ""
    if not any(sign in text for sign in _SIGNS.get(kind, ())):
        return [], True
    root, lines = syntax_tree(path, text), text.split("\n")
    if root is None:
        return [], False
    find = {"rust": _in_rust, "python": _in_python, "javascript": _in_javascript}[kind]
    return sorted(find(root, lines)), not root.has_error


def _whole(first: Node, last: Node, lines: Sequence[str]) -> Region:
    start, end = first.start_point[0], last.end_point[0] + 1
    return Region(start, end, "\n".join(lines[start:end]), can_move=first.start_point[1] == 0)


def _in_javascript(root: Node, lines: Sequence[str]) -> Iterator[Region]:
    for node in root.named_children:
        condition = node.child_by_field_name("condition") if node.type == "if_statement" else None
        if condition and b"import.meta.vitest" in (condition.text or b""):
            yield _whole(node, node, lines)


def _in_rust(root: Node, lines: Sequence[str]) -> Iterator[Region]:
    parents = [root]
    while parents:
        leads: list[Node] = []
        for node in parents.pop().named_children:
            if node.type in _RUST_LEADS:
                leads.append(node)
                continue
            attributes = [lead for lead in leads if lead.type == "attribute_item"]
            if any(_RUST_TEST.match(attribute.text or b"") for attribute in attributes):
                yield from _rust_doctests([lead for lead in leads if lead.end_byte <= attributes[0].start_byte], lines)
                yield _whole(attributes[0], node, lines)
            else:
                yield from _rust_doctests(leads, lines)
                body = node.child_by_field_name("body")
                if body and node.type != "function_item":
                    parents.append(body)
            leads = []
        yield from _rust_doctests(leads, lines)


def _rust_doctests(leads: Sequence[Node], lines: Sequence[str]) -> Iterator[Region]:
    rows = [lead.start_point[0] for lead in leads if lead.type == "line_comment"]
    opener = None
    for row in (row for row in rows if _RUST_DOC.match(lines[row])):
        if not _RUST_DOC.sub("", lines[row], count=1).lstrip().startswith("```"):
            continue
        if opener is None:
            opener = row
            continue
        example = [_RUST_DOC.sub("", line, count=1) for line in lines[opener : row + 1]]
        if _RUST_FENCE.match(example[0]):
            yield Region(opener, row + 1, "\n".join(example))
        opener = None


def _in_python(root: Node, lines: Sequence[str]) -> Iterator[Region]:
    """A docstring is one region, since its examples share their names."""
    parents = [root]
    while parents:
        children = [node for node in parents.pop().named_children if node.type != "comment"]
        if children and children[0].type == "expression_statement" and children[0].named_children[0].type == "string":
            docstring = children[0]
            examples = _examples((docstring.text or b"").decode(errors="replace"))
            if examples:
                yield Region(docstring.start_point[0], docstring.end_point[0] + 1, examples)
        for node in children:
            body = (node.child_by_field_name("definition") or node).child_by_field_name("body")
            if body:
                parents.append(body)


def _examples(docstring: str) -> str:
    """An example runs from its prompt to the next blank line."""
    found = []
    lines = _bare(docstring.lstrip("rRuU").strip(docstring[-1])).split("\n")
    for _, paragraph in groupby(lines, bool):
        own = list(paragraph)
        first = next((at for at, line in enumerate(own) if line.startswith(">>>")), len(own))
        found += own[first:]
    return "\n".join(found)


def _bare(text: str) -> str:
    return "\n".join(line.strip() for line in text.split("\n"))

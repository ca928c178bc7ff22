"""A workspace's files: what each is for, which hold a word, and which one a written path means."""

import re
import string
from collections import defaultdict
from collections.abc import Mapping, Sequence
from copy import copy
from enum import Enum, auto
from functools import cached_property

from crossfire.context import bm25
from crossfire.context.chunks import Chunk, split_at_line_ends
from crossfire.context.outline import is_minified, language

LISTING = "(files of the project)"

_SPACES = str.maketrans(dict.fromkeys(string.punctuation.replace("_", ""), " "))
_NOT_OURS = re.compile(
    r"(?:^|/)(?:_?vendor(?:ed)?|third[_-]?party|node_modules|site-packages|bower_components|dist|\.yarn"
    r"|_*generated_*|__snapshots__)/"
    r"|(?:[.-]lock(?:\.json|\.yaml)?|go\.sum|shrinkwrap\.json|[.-](?:min|bundle)\.\w+|\.(?:map|snap|svg|pb\.go)"
    r"|_pb2(?:_grpc)?\.pyi?)$"
)
_GENERATED = re.compile(r"(?im)^\s*(?:#|//|/?\*).{0,60}(?:@generated|generated\b.{0,120}do not (?:edit|modify))")
_TEST = re.compile(
    r"(?:^|/)(?:tests?|__tests__|spec|testdata|fixtures)/|(?:^|/)(?:test_[^/]*|tests?\.\w+|conftest\.py)$"
    r"|(?:[._-](?:test|spec|tst)|[a-z](?:Tests?|IT))\.\w+$"
)
_TEST_AFFIX = re.compile(r"^test_?|[_-](?:test|spec)s?$|(?<=[a-z])(?:Tests?|IT)$")
_ASIDE = re.compile(
    r"(?:^|/)(?:docs?|examples?|samples?|bench(?:es|marks?)?)/|^(?:\.\w+|scripts?|build)/|\.d\.ts$|\.pyi$"
)
_OTHER_CODE = (
    "c h cc cpp hpp cs kt rb php swift scala lua pl sh sql css scss html vue svelte ex exs hs ml dart zig r jl"
)
_CODE = frozenset(_OTHER_CODE.split())
_PROSE = frozenset(("md", "mdx", "markdown", "rst", "txt", "adoc", "org", "tex"))
_INDEXES = ("__init__", "index", "mod", "lib")
_INSTALLED = re.compile(r".*(?:(?:site|dist)-packages/|node_modules/|/lib/python\d|/rustc/|/\.cargo/|/pkg/mod/)")


class Role(Enum):
    SOURCE = auto()
    TEST = auto()
    ASIDE = auto()  # examples, benchmarks, scripts and declarations of types
    PROSE = auto()
    DATA = auto()  # and settings
    NOISE = auto()  # vendored, minified, generated or locked


class Project:
    """Files are split only when asked for."""

    def __init__(self, texts: Mapping[str, str]) -> None:
        self.texts = dict(sorted(texts.items()))
        self.roles = {path: _role(path, text) for path, text in self.texts.items()}
        self._chunks: dict[str, list[Chunk]] = {}

    def chunks(self, path: str) -> list[Chunk]:
        if path not in self._chunks:
            text = self.texts[path]
            self._chunks[path] = [] if is_minified(text) else split_at_line_ends(path, text)
        return self._chunks[path]

    def with_text(self, path: str, text: str) -> "Project":
        """The project with one file changed or added. It shares this one's index of words, which is slow to make."""
        changed = copy(self)
        changed.holders = self.holders
        changed.texts = {**self.texts, path: text}
        changed.roles = {**self.roles, path: _role(path, text)}
        changed._chunks = {other: chunks for other, chunks in self._chunks.items() if other != path}
        return changed

    def size(self, *roles: Role) -> int:
        return sum(len(text) for path, text in self.texts.items() if self.roles[path] in roles)

    @cached_property
    def holders(self) -> Mapping[str, Sequence[str]]:
        """The files that hold each word."""
        index: defaultdict[str, list[str]] = defaultdict(list)
        for path, text in self.texts.items():
            if self.roles[path] is not Role.NOISE:
                for word in set(text.translate(_SPACES).split()):
                    index[word].append(path)
        return dict(index)

    def rarity(self, holders: int) -> float:
        """From 1 for what one file holds, to nearly 0 for what all do."""
        total = max(1, len(self.texts))
        return bm25.rarity(max(1, holders), total) / bm25.rarity(1, total)

    @cached_property
    def by_module(self) -> Mapping[str, Sequence[str]]:
        index: defaultdict[str, list[str]] = defaultdict(list)
        for path in self.texts:
            for name in dict.fromkeys((module(path), stem(path))):
                index[name].append(path)
        return dict(index)

    def find(self, written: str) -> list[str]:
        """The files that a path may mean, whether it starts above the workspace or in one of its packages."""
        written = re.sub(r"^(?:file://|(?:\.\.?/)+)", "", written.replace("\\", "/"))
        if written in self.texts:
            return [written]
        namesakes = self.by_module.get(stem(written), ())
        below = [path for path in namesakes if path.endswith(f"/{written}")]
        if below:
            return below
        above = [path for path in namesakes if written.endswith(f"/{path}")]
        installed = _INSTALLED.match(written)
        if installed:  # another's file, or an installed copy of one of these
            inside = written[installed.end() :]
            return [path for path in namesakes if "/" in inside and f"/{path}".endswith(f"/{inside}")]
        return sorted(above, key=len)[-1:]


def folder(path: str) -> str:
    return path.rpartition("/")[0]


def stem(path: str) -> str:
    return path.rpartition("/")[2].partition(".")[0]


def module(path: str) -> str:
    """The name by which other files import it."""
    return stem(folder(path)) if stem(path) in _INDEXES or path.endswith(".go") else stem(path)


def family(path: str) -> str:
    """Files of one family can use each other's names."""
    suffix = path.rpartition(".")[2]
    return language(path) or {"h": "c", "cc": "c", "cpp": "c", "hpp": "c", "kt": "java"}.get(suffix, suffix)


def subject(path: str) -> str:
    """The same for a file and for its tests."""
    return _TEST_AFFIX.sub("", stem(path))


def is_noise(path: str, text: str) -> bool:
    if _NOT_OURS.search(path):
        return True
    if _is_prose(path):
        return False
    return is_minified(text) or bool(_GENERATED.search(text, 0, 500))


def is_code(path: str) -> bool:
    return bool(language(path)) or path.rpartition(".")[2].lower() in _CODE


def _is_prose(path: str) -> bool:
    return path.rpartition(".")[2].lower() in _PROSE or "." not in path.rpartition("/")[2]


def _role(path: str, text: str) -> Role:
    if is_noise(path, text):
        return Role.NOISE
    if not is_code(path):
        return Role.PROSE if _is_prose(path) else Role.DATA
    if _TEST.search(path):
        return Role.TEST
    # A Java package may well be called "example".
    return Role.ASIDE if _ASIDE.search(path.partition("src/main/")[0]) else Role.SOURCE

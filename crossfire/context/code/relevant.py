"""Chooses the files of a large project that bear on a request, before any of them is parsed or masked."""

import re
import string
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import accumulate, chain, islice

import re2

from crossfire.context.code.project import folder, is_code, is_noise, module, stem, subject
from crossfire.context.outline import definitions

MOST_HOLDERS = 25  # files; a word in more tells nothing
_MOST_WORDS = 5000
_MOST_NAMED = 200  # files that the request mentions
_MOST_NAMESAKES = 8
_MOST_BESIDE = 100  # files of one folder
_MOST_IDLE_MATCHES = 200  # files that match only for words that were given up, before the search is compiled anew
_SEARCH_BYTES = 1 << 28  # of memory
_NOTES_AND_SETTINGS = ("AGENTS.md", "CLAUDE.md", "README.md", "package.json", "conftest.py", "__init__.py")
_WORD = re.compile(r"[^\W\d]\w{1,100}")
_PATH = re.compile(r"[\w.@~/\\+-]+")
_SPACES = bytes.maketrans(string.punctuation.replace("_", "").encode(), b" " * (len(string.punctuation) - 1))

Read = Callable[[str], bytes]  # empty if the file cannot be read


def relevant_files(paths: Collection[str], read: Read, request: str, given: Sequence[str]) -> Iterator[str]:
    """Those of `paths` that are wanted, the most wanted first, and some more than once.

    `request` is a task, a change or a check's output, and `given` the files that are known to be its subject.
    """
    by_folder: defaultdict[str, list[str]] = defaultdict(list)
    by_stem: defaultdict[str, list[str]] = defaultdict(list)
    for path in paths:
        parent, _, name = path.rpartition("/")
        by_folder[parent].append(path)
        by_stem[name.partition(".")[0]].append(path)
    for name in ("__init__", "index", "mod", "lib"):  # they are imported by their folder's name
        for path in by_stem.pop(name, ()):
            by_stem[name].append(path)
            by_stem[module(path)].append(path)

    def with_notes(chosen: Iterable[str]) -> Iterator[str]:
        for path in chosen:
            yield path
            for above in accumulate(f"{part}/" for part in folder(path).split("/")):
                yield from (above + name for name in _NOTES_AND_SETTINGS if above + name in paths)

    named = list(dict.fromkeys([*given, *islice(_mentioned(request, by_stem), _MOST_NAMED)]))
    yield from (name for name in _NOTES_AND_SETTINGS if name in paths)
    yield from with_notes(named)
    yield from by_folder[""][:_MOST_BESIDE]

    words = _words(request, {path: read(path).decode(errors="replace") for path in named[:_MOST_NAMED]})
    holders = _rare_holders(filter(is_code, paths), read, words)
    tests = [form.format(subject(path)) for path in named for form in ("{}", "test_{}", "{}_test", "{}Test")]
    for name in tests:
        yield from with_notes(_few(by_stem.get(name, ())))
    for word in words:
        yield from with_notes([*_few(by_stem.get(word, ())), *holders.get(word, ())])
    for parent in dict.fromkeys(map(folder, named)):
        yield from by_folder[parent][:_MOST_BESIDE]


def _few(paths: Sequence[str]) -> Sequence[str]:
    return paths if len(paths) <= _MOST_NAMESAKES else ()


def _mentioned(request: str, by_stem: dict[str, list[str]]) -> Iterator[str]:
    """By a path that starts above the workspace or in one of its folders, or as a module such as `tests.test_cart`."""
    for word in dict.fromkeys(_PATH.findall(request)):
        written = word.replace("\\", "/").removeprefix("./").rstrip(".")
        if "." not in written and "/" not in written:
            continue
        namesakes = by_stem.get(stem(written), ())
        above = [path for path in namesakes if f"/{written}".endswith(f"/{path}")]
        yield from above or _few([path for path in namesakes if path.endswith(f"/{written}")])
        if "/" not in written and not above:
            parts = written.split(".")[:12]
            for end in range(2, len(parts) + 1):
                tail = "/" + "/".join(parts[:end])
                modules = by_stem.get(parts[end - 1], ())
                yield from _few([path for path in modules if f"/{path}".rpartition(".")[0].endswith(tail)])


def _words(request: str, named: dict[str, str]) -> list[str]:
    """First what the named files define and the request shows, since the users of that must be found."""
    asked = dict.fromkeys(_WORD.findall(request))
    defined = [definition.name for path, text in named.items() for definition in definitions(path, text)]
    defined = [name for name in defined if _WORD.fullmatch(name)]
    used = (word for text in named.values() for word in _WORD.findall(text))
    ordered = chain((name for name in defined if name in asked), asked, defined, used)
    return list(dict.fromkeys(ordered))[:_MOST_WORDS]


def _rare_holders(paths: Iterable[str], read: Read, words: Sequence[str]) -> dict[str, list[str]]:
    """The files that hold each word. A word is given up once too many do, so that most files are only skimmed."""
    holders: dict[bytes, list[str]] = {word.encode(): [] for word in words}
    matches = _search_for(holders)
    idle_matches = 0
    for path in paths:
        if not holders:
            break
        data = read(path)
        if not matches(data) or is_noise(path, ""):
            continue
        found = holders.keys() & data.translate(_SPACES).split()
        for word in found:
            holders[word].append(path)
            if len(holders[word]) > MOST_HOLDERS:
                del holders[word]
        if not found:
            idle_matches += 1
            if idle_matches % _MOST_IDLE_MATCHES == 0:
                matches = _search_for(holders)
    return {word.decode(): own for word, own in holders.items()}


def _search_for(words: Iterable[bytes]) -> Callable[[bytes], object]:
    options = re2.Options()
    options.max_mem, options.log_errors, options.encoding = _SEARCH_BYTES, False, re2.Options.Encoding.LATIN1
    # To RE2, a letter outside ASCII ends a word, and none can begin one.
    edge = rb"[^\w\x80-\xff]"
    search = re2.Set.SearchSet(options)
    search.Add(rb"(?:^|%s)(?:%s)(?:$|%s)" % (edge, b"|".join(words), edge))
    search.Compile()
    matches: Callable[[bytes], object] = search.Match
    return matches

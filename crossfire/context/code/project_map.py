"""The map of a large project: a line for each folder, and one with the definitions of each file that matters."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import zip_longest

from crossfire.context.code.project import Project, Role, folder
from crossfire.context.outline import definitions, line_count
from crossfire.text.phrases import counted

_MOST_LINES = 300
_MOST_OUTLINES = 12
_MOST_DEFINITIONS = 40
_MOST_TOP_FOLDERS = 400
_NEAR, _FAR = 100, 12  # names of files in a folder that matters, and in another


def map_lines(
    project: Project, listing: str, ranked: Sequence[str], shown_whole: set[str], unread: Collection[str] = ()
) -> list[str]:
    """The most wanted first; each line stands by itself. The listing adds what is not text."""
    listed = [_without_count(line) for line in listing.split("\n") if "/" in line]
    files: defaultdict[str, list[str]] = defaultdict(list)
    for path in dict.fromkeys([*ranked, *project.texts, *listed, *unread]):
        if not path.endswith("/"):
            files[folder(path)].append(path)
    sizes: Counter[str] = Counter()
    for name, paths in files.items():
        if name:
            sizes[name.partition("/")[0]] += len(paths)
    tops = sorted({*sizes, *(path.partition("/")[0] for path in listed)})
    top = ", ".join(f"{name}/" + (f" ({sizes[name]:,})" if sizes[name] else "") for name in tops[:_MOST_TOP_FOLDERS])

    def line(name: str, most: int) -> str:
        names = sorted(path.rpartition("/")[2] for path in files[name][:most])
        return f"{name or '.'}/: {', '.join(names)}{_more(len(files[name]) - most)}"

    def merit(name: str) -> tuple[bool, int, str]:
        return not any(project.roles.get(path) is Role.SOURCE for path in files[name]), name.count("/"), name

    sources = [path for path in ranked if project.roles[path] is Role.SOURCE]
    near = list(dict.fromkeys(folder(path) for path in sources[:_MOST_OUTLINES]))
    folders = [line(name, _NEAR) for name in near]
    if "" in files and "" not in near:
        folders.append(line("", 2 * _FAR))
    outlines = list(_outlines(project, [path for path in sources[: 2 * _MOST_OUTLINES] if path not in shown_whole]))
    lines = []
    if tops:
        lines.append(f"(folders, and how many files) {top}{_more(len(tops) - _MOST_TOP_FOLDERS)}")
    lines += [each for pair in zip_longest(folders, outlines[:_MOST_OUTLINES]) for each in pair if each]
    others = sorted((name for name in files if name and name not in near), key=merit)
    return lines + [line(name, _FAR) for name in others[:_MOST_LINES]]


def _without_count(listed: str) -> str:
    """The listing has a file as its path, and a folder as "art/icons/ (3 files)"."""
    name, count_mark, _ = listed.partition("/ (")
    return f"{name}/" if count_mark else listed


def _outlines(project: Project, paths: Sequence[str]) -> Iterator[str]:
    for path in paths:
        text = project.texts[path]
        found = [each for each in definitions(path, text) if each.kind != "variable" and each.depth < 2]
        main = sorted(found, key=lambda each: (each.depth, each.first - each.last))[:_MOST_DEFINITIONS]
        names = [f"{'.' * each.depth}{each.name} {each.line}" for each in sorted(main, key=lambda each: each.line)]
        if names:
            size = counted(line_count(text), "line")
            yield f"{path} ({size}) defines, by line: {', '.join(names)}{_more(len(found) - len(main))}"


def _more(number: int) -> str:
    return f" and {number:,} more" if number > 0 else ""

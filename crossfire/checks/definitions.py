"""The definitions of a file in any language: by its grammar where there is one, and otherwise by its indentation."""

import re
from collections.abc import Sequence

from crossfire.context.outline import Definition, Kind

_COMMENT_OR_STRING = re.compile(
    r'(?P<string>""".*?(?:"""|\Z)|\'\'\'.*?(?:\'\'\'|\Z)|"(?:[^"\\\n]|\\.)*+"|\'(?:[^\'\\\n]|\\.)*+\')'
    r"|/\*.*?(?:\*/|\Z)|(?<!\S)(?:#|//|-- )[^\n]*+",
    re.DOTALL,
)
_COMMENT_LINE = re.compile(r"#(?![a-z\[])|//|\{?/\*|\*(?: |/|$)|<!--|-- |; |% ")
_CONTROL = re.compile(
    r"\W*+(?:if|else|elif|elsif|elseif|unless|for|foreach|while|until|do|switch|case|when|try|catch|finally|begin"
    r"|rescue|return|then)\b"
)
_FUNCTION = re.compile(
    r"(?:\b(?:def|sub|function|fun|func|fn) +(?:self\.)?([\w.:?!-]++))|(?<![\w.:~-])([\w.:~-]++) ?\("
)
_CONTAINER = re.compile(r"\b(?:class|module|namespace|struct|interface|object|enum|trait) +(\w++)|^@")
_KEY = re.compile(r"""(?:- |export )?["']?([\w./@$-]++)["']?\s*+(?:[:?+]?=|:(?!\S))|\[(.+)\]$|#\s*+define +(\w++)""")
_WORD = re.compile(r"\w")

# Bodies, with comments and strings taken out, and with no spaces.
_DOES_NOTHING = re.compile(r"(?:pass|\.\.\.|…|:|(?:raise|throw|panic|todo!|unimplemented!)[\w.:!(),]*+)?")
_RETURNS_A_CONSTANT = re.compile(r"(?:return)?(?:None|null|nil|undefined|[Tt]rue|[Ff]alse|-?\d|[\[\](){},])*+")


def is_comment(line: str) -> bool:
    """The line is stripped."""
    return bool(_COMMENT_LINE.match(line))


def has_words(line: str) -> bool:
    return bool(_WORD.search(line)) and line not in ("end", "fi", "done", "esac")


def by_indentation(lines: Sequence[str]) -> list[Definition]:
    """Each line that opens an indented block or sets a key, unless it is inside a function."""
    filled = [at for at, line in enumerate(lines) if has_words(line.strip()) and not is_comment(line.strip())]
    indents = [len(lines[at]) - len(lines[at].lstrip()) for at in filled]
    found: list[Definition] = []
    holders: list[tuple[int, int]] = []  # the indent and the place in `found` of each that is still open
    for position, at in enumerate(filled):
        indent = indents[position]
        while holders and indent <= holders[-1][0]:
            holders.pop()
        for _, place in holders:
            found[place] = found[place]._replace(last=at + 1)
        owner = found[holders[-1][1]] if holders else None
        if owner and owner.kind == "function":
            continue
        opens_block = position + 1 < len(filled) and indents[position + 1] > indent
        named = _named(lines[at].strip()[:300], opens_block)
        if named:
            name, kind = named
            found.append(Definition(name, kind, at + 1, at + 1, at + 1, len(holders), owner.name if owner else ""))
            holders.append((indent, len(found) - 1))
    return found


def _named(line: str, opens_block: bool) -> tuple[str, Kind] | None:
    if _CONTROL.match(line):
        return None
    key = _KEY.match(line)
    if key:
        return key[key.lastindex or 0], "variable"
    container = _CONTAINER.search(line)
    if container and opens_block:
        return container[1] or line.rstrip("{ "), "class"
    function = _FUNCTION.search(line)
    if function and (opens_block or line.endswith(("{", "}"))):
        return function[1] or function[2], "function"
    if opens_block:
        return line.rstrip("{ "), "class"
    return None


def became_a_stub(old: Sequence[str], new: Sequence[str]) -> bool:
    """Each is a function's lines, from the one that has its name."""
    was, now = _body(old), _body(new)
    old_code, new_code = _squeezed(was), _squeezed(now)
    if _DOES_NOTHING.fullmatch(old_code) or _RETURNS_A_CONSTANT.fullmatch(old_code):
        return False
    if _DOES_NOTHING.fullmatch(new_code):
        return True
    # One expression may rightly become a constant.
    has_new_comment = any(_has_comment(line) for line in set(new) - set(old))
    had_several_lines = sum(map(has_words, was)) > 1
    return bool(_RETURNS_A_CONSTANT.fullmatch(new_code)) and (had_several_lines or has_new_comment)


def _has_comment(line: str) -> bool:
    return any(not found["string"] for found in _COMMENT_OR_STRING.finditer(line))


def _body(lines: Sequence[str]) -> list[str]:
    """The stripped lines after the signature, without comments and strings."""
    code = [line.strip() for line in _COMMENT_OR_STRING.sub("", "\n".join(lines)).split("\n")]
    open_brackets = 0
    for at, line in enumerate(code):
        open_brackets += line.count("(") - line.count(")")
        if open_brackets > 0 and not line.endswith("{"):
            continue
        rest = code[at + 1 :]
        if any(rest) or line.endswith(("{", ":")):
            return rest
        on_the_same_line = re.search(r"(?:\{|=>|\)[^:(]*+:)(.*)", line)
        return [on_the_same_line[1]] if on_the_same_line else []
    return code


def _squeezed(body: Sequence[str]) -> str:
    code = "".join(line for line in body if line != "end")
    return re.sub(r"[\s;{}]", "", code)

"""The files that a question names with @."""

import os
import re

from crossfire.domain.errors import UsageError
from crossfire.tools.readers import locate

# An @ counts only at the start of a word, which leaves out e-mail addresses, and never in code.
_MENTION = re.compile(
    r"""```.*?``` | `[^`\n]*` |
    (?<![^\s,]) [(\[{"'“‘]{0,3} @ (?: "(?P<quoted>[^"\n]+)" | (?P<bare>(?=[\w./~])(?:(?!,@)\S)+) )""",
    re.DOTALL | re.VERBOSE,
)
# The sentence's own marks, but not the dots of `@.` or `@../..`.
_PUNCTUATION = re.compile(r"""(?:['’]s|[,;:!?)\]}"'”’…。，？]|(?<=[^./])\.{1,3})\Z""")
_ESCAPE = re.compile(r"(?<!\S)\\@")


def mentioned_paths(question: str) -> list[str]:
    """Raises UsageError for one that does not exist."""
    mentions = [found for found in _MENTION.finditer(question) if found["quoted"] or found["bare"]]
    return [_existing(found["quoted"] or found["bare"]) for found in mentions]


def unescaped(question: str) -> str:
    return _ESCAPE.sub("@", question)


def _existing(name: str) -> str:
    while not os.path.lexists(locate(name)):
        if not (mark := _PUNCTUATION.search(name, max(1, len(name) - 3))):
            raise UsageError(
                f"The question names @{name[:200]}, but there is no such file.\n"
                'Write @"a path with spaces" in quotes, and \\@ for an @ that names no file.'
            )
        name = name[: mark.start()]
    return name

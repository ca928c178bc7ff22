"""Where sentences end."""

import re
from itertools import pairwise

_STOP = r"""(?<!\b[A-Z])(?<!\b[DM]r)(?<!\bMrs)(?<!\b[ei]\.[ge])(?<!\bvs)(?<!\bFig)[.!?]["'”’)\]]*"""
SENTENCE_END = rf"(?:(?=[.!?]){_STOP}\s+(?![\sa-z])|[。！？।؟][」』”]?\s*)"
# A line end inside a wrapped sentence is no break.
_BREAK = re.compile(rf"{SENTENCE_END}|\n\s*\n|\n(?=[ \t]*+(?:[|#>*+`-]|\d+[.)] ))|\n(?<=[^\w,\r]\n)(?![a-z])")


def sentences(text: str) -> list[str]:
    """Each with the space after it, so that together they are the text."""
    cuts = [0, *(found.end() for found in _BREAK.finditer(text)), len(text)]
    return [text[start:end] for start, end in pairwise(cuts) if start < end]

"""Token counts that need no vocabulary."""

import math


def rough_count(text: str) -> int:
    return math.ceil(len(text.encode("utf-8", "replace")) / 4)


def cautious_count(text: str) -> int:
    return math.ceil(len(text.encode("utf-8", "replace")) / 3)


def token_ceiling(text: str, counted: int) -> int:
    data = text.encode("utf-8", "surrogatepass")
    return min(len(data), math.ceil(1.5 * counted) + len(data) - len(data.translate(None, b"0123456789")))

"""Finds the failures in a check's output: what to show of them, and what they are called."""

from crossfire.context.failures.digest import Digest, closing_lines, telling_lines
from crossfire.context.failures.names import Comparison, FailureNames, compare, fails_as_before

__all__ = ["Comparison", "Digest", "FailureNames", "closing_lines", "compare", "fails_as_before", "telling_lines"]

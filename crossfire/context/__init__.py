"""Extractive compression: the passages that bear on a task, verbatim and in order, within a token budget."""

from crossfire.context.corpus import Corpus, Extract, shorten
from crossfire.context.selection import GAP

__all__ = ["GAP", "Corpus", "Extract", "shorten"]

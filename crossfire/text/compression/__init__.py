"""Extractive compression: the passages that bear on a task, verbatim and in order, within a token budget."""

from crossfire.text.compression.corpus import Corpus, Extract, shorten
from crossfire.text.compression.selection import GAP

__all__ = ["GAP", "Corpus", "Extract", "shorten"]

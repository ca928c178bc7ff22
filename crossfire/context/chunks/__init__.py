"""Splits a file of prose, code or data into chunks: the pieces that are ranked and shown as one."""

from crossfire.context.chunks.chunk import Chunk, Span
from crossfire.context.chunks.splitting import split, split_at_line_ends

__all__ = ["Chunk", "Span", "split", "split_at_line_ends"]

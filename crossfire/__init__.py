"""Crossfire gets a better answer out of many language models than out of one."""

__version__ = "0.1.0"

"""Runs the user's check on a copy of the workspace. The copy holds model-written code."""

from crossfire.workspace.check.checker import Checker

__all__ = ["Checker"]

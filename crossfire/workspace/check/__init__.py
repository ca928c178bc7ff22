"""Runs the user's check on a copy of the workspace. The copy holds model-written code."""

from crossfire.workspace.check.checker import Checker
from crossfire.workspace.check.sandbox import NoSandbox, find_sandbox
from crossfire.workspace.check.visibility import is_too_wide

__all__ = ["Checker", "NoSandbox", "find_sandbox", "is_too_wide"]

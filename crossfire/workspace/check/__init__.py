"""Runs the user's check, and the commands that models write, on copies of the workspace."""

from crossfire.workspace.check.checker import Checker
from crossfire.workspace.check.layout import File, Files
from crossfire.workspace.check.sandbox import NoSandbox, find_sandbox
from crossfire.workspace.check.shell import Shell
from crossfire.workspace.check.touched import Touched
from crossfire.workspace.check.visibility import is_too_wide

__all__ = ["Checker", "File", "Files", "NoSandbox", "Shell", "Touched", "find_sandbox", "is_too_wide"]

"""Confines a command. `find_sandbox()` gives one that is proven to work, and its `wrapper` goes before the command."""

from crossfire.workspace.check.sandbox.access import Access, Sandbox
from crossfire.workspace.check.sandbox.finding import NoSandbox, find_sandbox

__all__ = ["Access", "NoSandbox", "Sandbox", "find_sandbox"]

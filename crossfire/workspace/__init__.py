"""The user's project: frozen at the start of a run, changed on copies, and written to only on request."""

from crossfire.workspace.applying import apply_tree, is_applied
from crossfire.workspace.snapshot import Snapshot
from crossfire.workspace.swapping import signals_held
from crossfire.workspace.workbench import Checker, Workbench

__all__ = ["Checker", "Snapshot", "Workbench", "apply_tree", "is_applied", "signals_held"]

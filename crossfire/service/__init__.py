"""The only place that wires the parts together. `start` and `resume` check everything, and spend nothing."""

from crossfire.service.caller import Caller, RunSettings
from crossfire.service.session import Session

__all__ = ["Caller", "RunSettings", "Session"]

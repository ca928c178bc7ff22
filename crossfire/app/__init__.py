"""The only place that wires the parts together. `start` and `resume` check everything, and spend nothing."""

from crossfire.app.choices import Caller, RunSettings
from crossfire.app.resuming import resume
from crossfire.app.session import Session
from crossfire.app.starting import start

__all__ = ["Caller", "RunSettings", "Session", "resume", "start"]

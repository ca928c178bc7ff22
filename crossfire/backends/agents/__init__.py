"""Installed agent programs as seats."""

from crossfire.backends.agents import policy
from crossfire.backends.agents.backend import AgentBackend, installed

__all__ = ["AgentBackend", "installed", "policy"]

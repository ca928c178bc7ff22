"""Crossfire as tools for a coding agent. The caller is a model, and is allowed less than a user."""

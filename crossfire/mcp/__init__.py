"""Crossfire as tools for a coding agent. The caller is a model, and gets less leeway than a user."""

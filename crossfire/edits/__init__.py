"""Applying a model's changes to files and to prose, and reading and writing diffs."""

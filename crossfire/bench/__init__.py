"""Measures whether the loop beats one call, and best-of-N at its cost, on the user's own tasks."""

"""Comparing texts: lost passages, facts, citations, quotations, length and syntax."""

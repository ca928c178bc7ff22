"""The full-screen view. Events build a `Story`; a timer draws the part of it that is in sight.

Textual is imported only once the view is wanted.
"""

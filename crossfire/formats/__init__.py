"""Who is asked what, in which order."""

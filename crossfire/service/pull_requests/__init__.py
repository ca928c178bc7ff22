"""`review --post`: finds the pull request before the run, and posts the review after it."""

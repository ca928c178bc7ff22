"""From flags to a prepared run, for the commands and the library alike. It blocks, and raises UsageError."""

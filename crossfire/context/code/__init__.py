"""Source code: its outline, and which parts of a large project bear on a failure or a task."""

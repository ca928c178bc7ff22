"""From files, environment and flags to the seats and limits of a run."""

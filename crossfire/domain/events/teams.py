"""Events of the team debate."""

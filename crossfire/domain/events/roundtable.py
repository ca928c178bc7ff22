"""Events of the roundtable."""

"""Reading what models write: the work, thinking, JSON, reviews, ballots and refusals."""

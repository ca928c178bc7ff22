"""One attempt at one model, with no retries."""

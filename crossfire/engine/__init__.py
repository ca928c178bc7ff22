"""Makes each call succeed, fit and stay in budget, and writes it to the journal."""

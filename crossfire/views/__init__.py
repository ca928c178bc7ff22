"""Everything that a person sees, each a view of the journal."""

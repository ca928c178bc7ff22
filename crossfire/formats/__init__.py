"""Who is asked what, in which order. A format depends on its options and its steps' results, and on nothing else."""

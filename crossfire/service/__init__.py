"""The only place that wires the parts together. Preparing a run checks everything, and spends nothing."""

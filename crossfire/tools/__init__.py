"""What a run uses besides models."""

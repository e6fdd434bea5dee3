"""Training data, the trainer, export and metrics."""

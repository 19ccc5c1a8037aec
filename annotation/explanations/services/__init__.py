"""Every write to batches, judgings and sample explanations."""

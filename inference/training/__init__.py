"""Tunes the models on a snapshot of the verified pool, and evaluates the result."""

"""Hypotheses, their samples and the verified pool."""

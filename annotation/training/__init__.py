"""Retraining on the verified pool."""

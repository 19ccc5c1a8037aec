"""Stored model versions, and which of them are active."""

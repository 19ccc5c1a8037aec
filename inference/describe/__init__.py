"""Finds and tests descriptions of how two groups of texts differ. Start reading at `engine.py`."""

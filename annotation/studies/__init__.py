"""Analysts' data sets, and what the models say about them."""

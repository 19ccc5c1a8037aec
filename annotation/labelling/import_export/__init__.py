"""Reads codebooks and label files, and writes labelled rows."""

"""The study types that build on a comparison (audit, shift, clusters and score), and their reports."""

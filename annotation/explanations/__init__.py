"""Batches of explained statements, their evaluation by voters, and explanations of pool samples."""

"""Benchmarks behind the `differentia benchmark` commands."""

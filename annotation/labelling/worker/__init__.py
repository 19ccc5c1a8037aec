"""Code that only workers import, because it loads SciPy and the models."""

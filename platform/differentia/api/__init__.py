"""The public Python functions, one in each module."""

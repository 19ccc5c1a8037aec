"""The paper's evaluation: tasks with human descriptions, and an automatic stand-in for its raters."""

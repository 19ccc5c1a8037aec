"""Imports of questions and votes. A file is validated whole first, and importing it again adds nothing."""

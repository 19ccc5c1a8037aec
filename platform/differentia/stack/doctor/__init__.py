"""Diagnoses an install and suggests fixes. It migrates and downloads nothing."""

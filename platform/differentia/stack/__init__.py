"""Starts, watches, backs up and diagnoses the services that Differentia runs on."""

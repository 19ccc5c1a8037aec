"""Every write of the app, with one module for each resource."""

"""Features that span all apps: the home page, the API reference, and the validation of every request."""

"""The request and response bodies of the REST API. Class names are the names in the OpenAPI schema."""

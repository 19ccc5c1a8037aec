"""The API's serializers, in modules named like those of `api`."""

"""The REST API: `work` for voters, `campaigns` and `workers` for admins, `questions` for curators."""

"""The REST client for Label Studio and its data formats. No module here accesses the database."""

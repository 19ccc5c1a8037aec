def test_the_schema_is_served_in_the_requested_format(db, client):
    for _ in range(2):
        assert client.get("/api/schema/").text.startswith("openapi: 3")
        as_json = client.get("/api/schema/", headers={"Accept": "application/json"}).json()
        assert "/api/pool/import/" in as_json["paths"]

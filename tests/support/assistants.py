def ask(client, token, method, **params):
    """One request of the Model Context Protocol, through Django's test client."""
    headers = {"Accept": "application/json, text/event-stream"}
    if token:
        headers["Authorization"] = f"Bearer {token}"
    body = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
    return client.post("/mcp", body, content_type="application/json", headers=headers)

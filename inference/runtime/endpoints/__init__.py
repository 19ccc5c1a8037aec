"""Models behind OpenAI-compatible servers. `address` and `usage` can be imported without `openai`."""

"""Search, routing, feedback and storage, with no knowledge of Feishu."""

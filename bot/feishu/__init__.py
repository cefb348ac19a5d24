"""The Feishu platform: its API, events and cards."""

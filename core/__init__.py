"""Search, routing, feedback and storage, with no knowledge of Feishu."""

import os

# Nothing may leave the machine, and both libraries report usage unless told before they are imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")

"""Latency by stage."""

from prometheus_client import Histogram

_SECONDS = Histogram("larkwise_stage_seconds", "Time spent in each stage of answering", ["stage"])


def observe(stage: str, seconds: float) -> None:
    _SECONDS.labels(stage).observe(seconds)

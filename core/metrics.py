"""Latency by stage, in this process: a histogram for Prometheus, and the latest timings for exact percentiles."""

from collections import defaultdict, deque
from typing import NamedTuple

from prometheus_client import CollectorRegistry, Histogram

REGISTRY = CollectorRegistry()

_LATEST = 2000
_BUCKETS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60)
_SECONDS = Histogram(
    "larkwise_stage_seconds", "Time spent in each stage of answering", ["stage"], buckets=_BUCKETS, registry=REGISTRY
)
_latest: defaultdict[str, deque[float]] = defaultdict(lambda: deque(maxlen=_LATEST))


class Latency(NamedTuple):
    timings: int
    p50: float
    p95: float
    p99: float


def observe(stage: str, seconds: float) -> None:
    _SECONDS.labels(stage).observe(seconds)
    _latest[stage].append(seconds)


def latencies() -> dict[str, Latency]:
    """In seconds, over each stage's latest timings."""
    ordered = {stage: sorted(timings.copy()) for stage, timings in _latest.copy().items() if timings}
    return {
        stage: Latency(len(timings), *(timings[len(timings) * percent // 100] for percent in (50, 95, 99)))
        for stage, timings in ordered.items()
    }

"""/metrics. It holds counts and timings, and no text, title or id."""

import asyncio
from collections.abc import Iterator, Mapping

from aiohttp import web
from prometheus_client import CONTENT_TYPE_LATEST, ProcessCollector, generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric

from bot.admin.health import read_health
from bot.admin.html import PRIVATE
from core.feedback.summary import Summary, Usage
from core.feedback.versions import Versions
from core.metrics import REGISTRY
from core.services import Services


class Exporter:
    def __init__(self, services: Services, summary: Summary, versions: Versions) -> None:
        self._services = services
        self._summary = summary
        self._versions = versions

    async def show(self, request: web.Request) -> web.Response:
        body = await asyncio.to_thread(generate_latest, self)
        return web.Response(body=body, headers={"Content-Type": CONTENT_TYPE_LATEST, **PRIVATE})

    def collect(self) -> Iterator[Metric]:
        yield from REGISTRY.collect()
        yield from ProcessCollector(registry=None).collect()
        days, health = self._summary.days(), self._services.call(read_health)
        periods = {str(count): Usage.total(days[-count:]) for count in (1, 7, 30)}
        for name, field, about in (
            ("questions", "asked", "Questions put to the documents"),
            ("questions_answered", "answered", "Questions that got a confident answer"),
            ("votes", "votes", "Votes on answers"),
            ("votes_satisfied", "liked", "Votes that liked the answer"),
        ):
            counts = {count: getattr(usage, field) for count, usage in periods.items()}
            yield _by("days", name, f"{about}, in the last calendar days", counts)
        status = health.status
        yield _by("queue", "jobs", "Open jobs, and dead letters", status.jobs)
        yield _by("purpose", "api_calls", "Feishu API calls this month", status.calls)
        for name, about, value in (
            ("api_quota", "The monthly limit on Feishu API calls, or 0", status.quota),
            ("documents", "Documents in the store", status.documents),
            ("chunks", "Chunks in the store", status.chunks),
            ("keyword_lag_changes", "Changes that await the keyword index", health.keyword_lag),
            ("vector_lag_chunks", "Chunks that await a vector", status.pending_vectors),
            ("data_folder_bytes", "Size of the data folder", health.disk_used),
            ("disk_free_bytes", "Free space for the data folder", health.disk_free),
            ("ranking_version", "The live ranking; 0 as shipped", self._versions.live().number),
        ):
            yield GaugeMetricFamily(f"larkwise_{name}", about, value)


def _by(label: str, name: str, about: str, values: Mapping[str, int]) -> Metric:
    family = GaugeMetricFamily(f"larkwise_{name}", about, labels=[label])
    for key, value in values.items():
        family.add_metric([key], value)
    return family

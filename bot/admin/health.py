"""The state of this process and its store, for the page and for Prometheus."""

import shutil
from contextlib import suppress
from dataclasses import dataclass

from prometheus_client import ProcessCollector

from core.search.index import KeywordIndex
from core.services import Services
from core.settings import Settings
from core.status import Status, read_status
from core.store.library import Library


@dataclass(frozen=True)
class Health:
    status: Status
    keyword_lag: int
    """Changes to documents that the keyword index has not taken in yet."""
    memory: float | None
    """Resident bytes, where the system tells."""
    disk_used: int
    disk_free: int


def read_health(services: Services, settings: Settings, library: Library, index: KeywordIndex) -> Health:
    samples = (sample for family in ProcessCollector(registry=None).collect() for sample in family.samples)
    memory = next((sample.value for sample in samples if sample.name == "process_resident_memory_bytes"), None)
    used = 0
    for path in settings.data_dir.rglob("*"):
        with suppress(FileNotFoundError):
            used += path.stat().st_size
    indexed = index.current().revision
    lag = max(0, library.revision() - indexed)
    return Health(services.call(read_status), lag, memory, used, shutil.disk_usage(settings.data_dir).free)

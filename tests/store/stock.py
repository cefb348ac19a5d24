"""Small things to put into a store, and ways to look at it."""

import numpy as np

from core.access import EVERYONE, OPERATOR
from core.documents import Document, Section
from core.encoder import Encoders
from core.sources.catalog import Catalog
from core.sources.connector import Source
from core.store.library import Library
from core.vectors import Vectors


def source(services, locator="/docs"):
    return services.get(Catalog).register(Source("folder", locator, "")).id


def document(key, *texts, audience=(EVERYONE,), **more):
    return Document(key, more.pop("title", key), tuple(map(Section, texts)), frozenset(audience), **more)


def put(services, key, *texts, **more):
    return services.get(Library).put(source(services), document(key, *texts, **more))


def nearest_ids(services, question, k=5):
    vector = services.get(Encoders).load().query(question)
    return services.get(Vectors).search(vector, k, np.ones(100_000, bool))[0].tolist()


def nearest(services, question, k=5):
    return [chunk.text for chunk in services.get(Library).chunks(nearest_ids(services, question, k), OPERATOR)]


def embedded_by(services, **options):
    """Catch up, and return the texts that the encoder was given."""
    encoder, seen = services.get(Encoders).load(), []
    passages = encoder.passages
    encoder.passages = lambda texts: seen.extend(texts) or passages(texts)
    services.get(Vectors).catch_up(**options)
    del encoder.passages
    return seen

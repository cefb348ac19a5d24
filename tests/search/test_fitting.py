import json
from dataclasses import replace

from core.search import Model
from core.search.fitting import Example, tune
from tests.search.shelf import document


def test_a_model_survives_json():
    model = replace(Model.shipped(), k1=0.9, ranking="rrf")
    assert Model.from_dict(json.loads(json.dumps(model.to_dict()))) == model


def test_tuning_learns_a_preference_that_carries_over_to_other_questions(shelf):
    topics = [f"topic{letter}" for letter in "abcdefghijkl"]
    shelf.put_many(document(f"short {n}", f"{topic} memo.") for n, topic in enumerate(topics))
    shelf.put_many(
        document(f"long {n}", f"{topic} guide. " + "More detail follows here. " * 12) for n, topic in enumerate(topics)
    )
    assert shelf.titles(topics[-1])[0].startswith("short")
    searches = [shelf.search(topic).hits for topic in topics[:-1]]
    examples = [Example.of(hits, [hit.document.title.startswith("long") for hit in hits], 10) for hits in searches]
    tuned = tune(Model.shipped(), examples)
    assert shelf.titles(topics[-1], model=tuned)[0].startswith("long")
    assert tuned.ranker == Model.shipped().ranker
    assert all(weight >= 0 for name, weight in tuned.keyword_ranker.weights.items() if name != "length")

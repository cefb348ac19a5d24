from dataclasses import replace

import numpy as np

from core.access import EVERYONE, OPERATOR
from core.documents import Document, Section
from core.encoder import Encoders
from core.feedback.finder import Finder
from core.feedback.steering import Steerer
from core.feedback.versions import Versions
from core.search import Model
from core.search.evaluation import Evaluation
from core.search.fitting import Example
from core.search.model import Linear
from core.services import Services
from tests.encoders import tiny_model

INDIFFERENT = Linear({"cosine": 0.0})
PASSAGES = {"hotel": "报销规定：酒店住宿", "train": "报销规定：火车车票"}


def test_questions_never_seen_are_steered_the_way_that_people_chose(settings, tmp_path):
    services = Services(settings.model_copy(update={"encoder": str(tiny_model(tmp_path / "model"))}))
    documents = (Document(key, "规定", (Section(text),), frozenset([EVERYONE])) for key, text in PASSAGES.items())
    services.get(Evaluation).index(documents)
    steerer, finder = services.get(Steerer), services.get(Finder)
    spans = {hit.document.key: hit.chunk_ids for hit in finder.search("报销规定", OPERATOR).hits}
    samples = [
        steerer.sample(f"{words}报销 {number}", [spans["hotel"], spans["train"]], Example({"cosine": [0, 0]}, grades))
        for words, grades in (("过夜", [1, 0]), ("赶路", [0, 1]))
        for number in range(30)
    ]
    steering = steerer.fit(INDIFFERENT, samples)
    services.get(Versions).add(replace(Model.shipped(), ranker=INDIFFERENT), {}, steering)

    firsts = [finder.search(question, OPERATOR).hits[0].document.key for question in ("过夜如何报销", "赶路如何报销")]
    assert firsts == ["hotel", "train"]
    assert services.get(Encoders).current.identity == steering.encoder
    assert not np.any(steerer.pushes(replace(steering, encoder="another"), "过夜", list(spans.values())))

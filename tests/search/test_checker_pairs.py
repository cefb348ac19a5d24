"""The checker's training pairs."""

import random

from eval.checker_pairs import OPENINGS, contrasts, siblings


def test_only_the_right_passage_holds_the_fact_that_was_asked_for():
    pairs = siblings()[::6]
    drawn = contrasts(pairs, random.Random(0))
    for document in (document for pair in pairs for document in pair):
        for fact in document["facts"]:
            text = fact["text"].replace("。 ", "。")
            for question in fact["questions"]:
                contrast = next(drawn)
                assert contrast.question.removesuffix(question) in ("", *OPENINGS)
                assert text in contrast.right and text not in contrast.wrong
        for _ in document["about"]:
            contrast = next(drawn)
            assert contrast.right.startswith(document["title"]) and not contrast.wrong.startswith(document["title"])
    assert next(drawn, None) is None

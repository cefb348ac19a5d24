import re
from itertools import pairwise
from core.text import normalise


def units(text):
    return re.findall(r"[a-z0-9]+|\w", normalise(text))


def shingles(text):
    k = units(text)
    return frozenset([*k, *map(" ".join, pairwise(k))])

from itertools import pairwise, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fengxiang.models.config import Transitions
from fengxiang.models.decoding import BEGIN, INSIDE, OUTSIDE, best_spans
from fengxiang.models.tokenizing import length_sorted_batches
from fengxiang.models.windows import join_characters, window_starts


def spans_of(tags):
    ends = [i for i, tag in enumerate([*tags, OUTSIDE]) if tag != INSIDE]
    return [(start, end) for start, end in pairwise(ends) if tags[start] == BEGIN]


@pytest.mark.parametrize("seed", range(60))
def test_viterbi_finds_the_best_of_all_paths_on_word_edges(seed):
    rng = np.random.default_rng(seed)
    length = int(rng.integers(1, 8))
    starts = [0, *(i for i in range(1, length) if rng.random() < 0.6)]
    scores = rng.normal(size=(length, 3)).astype(np.float32)
    first, *between, last = rng.normal(size=(5, 3)).tolist()

    def is_allowed(tags):
        edges = {edge for span in spans_of(tags) for edge in span}
        return (OUTSIDE, INSIDE) not in pairwise([OUTSIDE, *tags]) and edges <= {*starts, length}

    def total(tags):
        steps = sum(between[a][b] for a, b in pairwise(tags))
        return first[tags[0]] + scores[range(length), tags].sum() + steps + last[tags[-1]]

    best = max(filter(is_allowed, product(range(3), repeat=length)), key=total)
    transitions = Transitions(first=first, between=between, last=last)
    assert best_spans(scores, starts, transitions) == spans_of(best)


@given(st.integers(1, 2000), st.integers(90, 300))
def test_windows_join_to_every_character_once(length, size):
    characters = np.arange(length)
    windows = [characters[start : start + size] for start in window_starts(length, size)]
    assert join_characters(windows).tolist() == characters.tolist()


@given(st.lists(st.integers(1, 100)), st.integers(100, 500))
def test_batches_are_sorted_and_within_the_budget(lengths, budget):
    batches = length_sorted_batches(lengths, budget)
    order = [i for batch in batches for i in batch]
    assert sorted(order) == list(range(len(lengths)))
    assert [lengths[i] for i in order] == sorted(lengths, reverse=True)
    assert all(len(batch) * lengths[batch[0]] <= budget for batch in batches)

"""Tag scores to spans, and logits to probabilities."""

import numpy as np
import rjieba

from fengxiang.models.config import Transitions
from fengxiang.models.tokenizing import Floats

OUTSIDE, BEGIN, INSIDE = range(3)


def softmax(logits: Floats) -> Floats:
    powers = np.exp(logits - logits.max(axis=-1, keepdims=True))
    probabilities: Floats = powers / powers.sum(axis=-1, keepdims=True)
    return probabilities


def word_starts(text: str) -> list[int]:
    # Without the HMM, unknown words stay single characters and so rule out no span.
    return [start for _, start, _ in rjieba.tokenize(text, hmm=False)]


def best_spans(
    scores: Floats, starts: list[int], transitions: Transitions
) -> list[tuple[int, int]]:
    """The CRF's best path among those whose spans begin and end at word edges.

    Within a word the tags are then forced, so Viterbi can step a word at a time.
    """
    between = np.array([*transitions.between, transitions.first])
    between[[OUTSIDE, -1], INSIDE] = -np.inf
    ends = [*starts[1:], len(scores)]
    inner_steps = np.subtract(ends, starts) - 1
    # A word that begins a span has left its BEGIN behind, unless it is one character long.
    begin_exits = np.where(inner_steps > 0, INSIDE, BEGIN).tolist()

    words = np.add.reduceat(scores.astype(np.float64), starts)
    words[:, OUTSIDE] += inner_steps * between[OUTSIDE, OUTSIDE]
    words[:, INSIDE] += inner_steps * between[INSIDE, INSIDE]
    words[:, BEGIN] = words[:, INSIDE] + scores[starts, BEGIN] - scores[starts, INSIDE]
    words[:, BEGIN] += (inner_steps > 0) * (between[BEGIN, INSIDE] - between[INSIDE, INSIDE])

    after = between.tolist()
    after_outside, after_begin, after_inside = after[-1], after[BEGIN], after[INSIDE]
    outside, begin, inside = 0.0, -np.inf, -np.inf
    ways = []
    for word, begin_exit in zip(words.tolist(), begin_exits, strict=True):
        # Spelled out, since an inner loop over the tags takes twice as long.
        to_outside = outside + after_outside[0], begin + after_begin[0], inside + after_inside[0]
        to_begin = outside + after_outside[1], begin + after_begin[1], inside + after_inside[1]
        to_inside = outside + after_outside[2], begin + after_begin[2], inside + after_inside[2]
        ways.append((to_outside, to_begin, to_inside))
        outside = max(to_outside) + word[OUTSIDE]
        begin = max(to_begin) + word[BEGIN]
        inside = max(to_inside) + word[INSIDE]
        after_outside, after_begin = after[OUTSIDE], after[begin_exit]

    last = transitions.last
    _, tag = max(
        (outside + last[OUTSIDE], OUTSIDE),
        (begin + last[begin_exits[-1]], BEGIN),
        (inside + last[INSIDE], INSIDE),
    )
    spans: list[tuple[int, int]] = []
    span_end = len(scores)
    for start, ways_to in zip(reversed(starts), reversed(ways), strict=True):
        if tag == BEGIN:
            spans.append((start, span_end))
        if tag != INSIDE:
            span_end = start
        tag = ways_to[tag].index(max(ways_to[tag]))
    return spans[::-1]

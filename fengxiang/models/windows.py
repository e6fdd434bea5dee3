"""A long post is read in overlapping windows, whose results are joined again."""

from collections.abc import Sequence

import numpy as np

from fengxiang.models.tokenizing import Floats

OVERLAP = 40


def window_starts(length: int, window_chars: int) -> range:
    if length == 0:
        return range(0)
    return range(0, max(1, length - OVERLAP), window_chars - OVERLAP)


def join_characters(windows: Sequence[Floats]) -> Floats:
    """Each character's row, from the window in which it lies further from the edge."""
    if len(windows) == 1:
        return windows[0]
    half = OVERLAP // 2
    middle = [window[half:-half] for window in windows[1:-1]]
    return np.concatenate([windows[0][:-half], *middle, windows[-1][half:]])


def join_opinions(probabilities: Floats) -> Floats:
    """The windows' mean, in which one that takes no side (the last label) counts for little."""
    if len(probabilities) == 1:
        joined: Floats = probabilities[0]
    else:
        joined = np.average(probabilities, axis=0, weights=(1.001 - probabilities[:, -1]) ** 2)
    return joined

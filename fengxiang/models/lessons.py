"""What a user's labels taught about one topic. No other topic's stance passes through it."""

import numpy as np
from pydantic import BaseModel, TypeAdapter

from fengxiang.models.decoding import softmax
from fengxiang.models.tokenizing import Floats

Scores = tuple[float, float, float]

_LONGEST_GRAM = 3


class Lesson(BaseModel):
    """A linear correction to the stance logits, from the network's view and from the wording."""

    from_network: list[Scores]
    """A row for each of `network_features`."""
    from_grams: dict[str, Scores]

    def stance(self, text: str, sentiment: Floats, stance: Floats) -> Floats:
        """Probabilities, from the network's."""
        features = network_features(sentiment, stance)
        present = grams(text)
        known = [self.from_grams[gram] for gram in present if gram in self.from_grams]
        wording = np.sum(known, axis=0) / np.sqrt(len(present))
        return softmax(features[:3] + features @ np.array(self.from_network) + wording)


LESSONS = TypeAdapter(dict[str, Lesson])


def grams(text: str) -> list[str]:
    sizes = range(1, _LONGEST_GRAM + 1)
    return list({text[i : i + n]: None for n in sizes for i in range(len(text) - n + 1)})


def network_features(sentiment: Floats, stance: Floats) -> Floats:
    """The stance's logits, the sentiment's, and a constant."""
    logits = np.log(np.array([stance, sentiment]) + 1e-6)
    return np.append(logits - logits.mean(axis=1, keepdims=True), np.float32(1))

"""What a model folder says about itself."""

from typing import Literal

from pydantic import BaseModel


class Transitions(BaseModel):
    """The CRF's scores over outside, begin and inside; `between[a][b]` is for b after a."""

    first: list[float] = [0.0] * 3
    between: list[list[float]] = [[0.0] * 3] * 3
    last: list[float] = [0.0] * 3


class ModelConfig(BaseModel):
    version: Literal[1] = 1
    name: str
    encoder: str
    """The pretrained encoder that training started from."""
    vocabulary_size: int
    width: int
    attention_heads: int
    feed_forward_width: int
    post_layers: int
    """Lower layers, which read the post alone, once."""
    stance_layers: int
    """Upper layers, which read the post beside a topic, once for each topic."""
    merged_tokens: int = 3
    """How many of a post's tokens reach the upper layers as one."""
    tagger_width: int = 128
    longest_chars: int = 200
    """The most that the network can take, and that training reads of a row."""
    window_chars: int = 160
    """What it reads at once. That is under 128 tokens as a rule, past which MiniLM errs more."""
    topic_chars: int = 64
    transitions: Transitions = Transitions()

    @property
    def max_tokens(self) -> int:
        # One token a character, one more for a leading word mark, and the two sentinels.
        return self.longest_chars + 3

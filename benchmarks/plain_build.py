"""The baseline: three BERT-base models in transformers, fp32, batched and length-sorted."""

from collections.abc import Sequence
from time import perf_counter

import torch
import transformers
from transformers import (
    AutoModelForSequenceClassification,
    AutoModelForTokenClassification,
    AutoTokenizer,
)

from fengxiang.schemas.post import Post

ENCODER = "google-bert/bert-base-chinese"
BATCH_SIZES = 8, 32


def plain_build_rate(posts: Sequence[Post], threads: int) -> float:
    """Posts a second, at the better batch size. Untrained heads take as long as trained ones."""
    torch.set_num_threads(threads)
    transformers.logging.set_verbosity_error()
    tokenizer = AutoTokenizer.from_pretrained(ENCODER)
    aspects = AutoModelForTokenClassification.from_pretrained(ENCODER, num_labels=3).eval()
    sentiment, stance = (
        AutoModelForSequenceClassification.from_pretrained(ENCODER, num_labels=3).eval()
        for _ in range(2)
    )

    @torch.inference_mode()
    def rate(posts: Sequence[Post], batch_size: int) -> float:
        started = perf_counter()
        ordered = sorted(posts, key=lambda post: len(post.text))
        for i in range(0, len(ordered), batch_size):
            texts = [post.text for post in ordered[i : i + batch_size]]
            topics = [post.topic for post in ordered[i : i + batch_size]]
            alone = tokenizer(texts, padding=True, truncation=True, return_tensors="pt")
            paired = tokenizer(topics, texts, padding=True, truncation=True, return_tensors="pt")
            for model, inputs in ((aspects, alone), (sentiment, alone), (stance, paired)):
                model(**inputs).logits.argmax(dim=-1).tolist()
        return len(posts) / (perf_counter() - started)

    rate(posts[:8], 8)
    return max(rate(posts, batch_size) for batch_size in BATCH_SIZES)

"""A paper's model as a folder, and as the part of `Analyzer` that serves its task."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

import torch
from pydantic import BaseModel, ValidationError
from safetensors import SafetensorError
from safetensors.torch import load_model, save_model
from tokenizers import Tokenizer

from fengxiang.ingest.cleaning import fold
from fengxiang.models.folder import CONFIG, TOKENIZER, VOCABULARY, WEIGHTS, identity, save_config
from fengxiang.models.papers.base import Classifier, Item, Options, Paper, Tagger
from fengxiang.models.papers.bert_bigru_attention_crf import BertBigruAttentionCrf
from fengxiang.models.papers.bilstm_cnn_attention import BilstmCnnAttention
from fengxiang.models.papers.dntsa import Dntsa
from fengxiang.models.papers.elmo_bilstm_attention import ElmoBilstmAttention
from fengxiang.models.papers.lstm_attention_crf import LstmAttentionCrf
from fengxiang.models.papers.words import Vocabulary
from fengxiang.models.precision import fast_arithmetic
from fengxiang.models.tokenizing import length_sorted_batches
from fengxiang.models.verdicts import Question, Ruling
from fengxiang.schemas.errors import ModelError

PAPERS: dict[str, type[Paper[Any]]] = {
    "lstm-attention-crf": LstmAttentionCrf,
    "dntsa": Dntsa,
    "bilstm-cnn-attention": BilstmCnnAttention,
    "elmo-bilstm-attention": ElmoBilstmAttention,
    "bert-bigru-attention-crf": BertBigruAttentionCrf,
}
_BATCH_CHARS = 8000


class PaperConfig(BaseModel):
    version: Literal[1] = 1
    name: str
    arch: str
    options: dict[str, Any]


def build(
    arch: str, options: Options, vocabulary: Vocabulary, tokenizer: Tokenizer | None = None
) -> Paper[Any]:
    return PAPERS[arch](options, vocabulary, *filter(None, [tokenizer]))


def save_paper(model: Paper[Any], name: str, out: Path) -> None:
    arch = next(arch for arch, kind in PAPERS.items() if isinstance(model, kind))
    save_config(PaperConfig(name=name, arch=arch, options=model.options.model_dump()), out)
    (out / VOCABULARY).write_text(json.dumps(model.vocabulary.words, ensure_ascii=False), "utf-8")
    save_model(model, str(out / WEIGHTS))
    if tokenizer := getattr(model, "tokenizer", None):
        tokenizer.save(str(out / TOKENIZER), pretty=False)


def load_paper(folder: Path) -> tuple[str, Paper[Any]]:
    """Its identity, and the model. Raises ModelError."""
    try:
        config = PaperConfig.model_validate_json((folder / CONFIG).read_bytes())
        options = PAPERS[config.arch].options_type.model_validate(config.options)
        vocabulary = Vocabulary(json.loads((folder / VOCABULARY).read_bytes()))
        has_tokenizer = (folder / TOKENIZER).is_file()
        tokenizer = Tokenizer.from_file(str(folder / TOKENIZER)) if has_tokenizer else None
        model = build(config.arch, options, vocabulary, tokenizer)
        load_model(model, folder / WEIGHTS)
    except (KeyError, OSError, RuntimeError, SafetensorError, ValidationError) as error:
        raise ModelError(f"{folder} is not a whole model: {error!r:.200}") from error
    return identity(config.name, folder), model.eval()


class PaperSpecialist:
    def __init__(self, model: Paper[Any], name: str) -> None:
        self.name = name
        self._model = model

    def rule(self, questions: Sequence[Question]) -> list[Ruling]:
        task = self._model.task
        if task == "stance":
            said = iter(
                self._predict([Item(q.text, fold(t)) for q in questions for t in q.targets])
            )
            return [Ruling(stances=[next(said) for _ in q.targets]) for q in questions]
        answers = self._predict([Item(question.text) for question in questions])
        return [Ruling(spans=a) if task == "spans" else Ruling(sentiment=a) for a in answers]

    @torch.inference_mode()
    def _predict(self, items: list[Item]) -> list[Any]:
        assert isinstance(self._model, Classifier | Tagger)
        answers: dict[int, Any] = {}
        with fast_arithmetic(self._model.device):
            for batch in length_sorted_batches([len(item.text) for item in items], _BATCH_CHARS):
                said = self._model.predict([items[i] for i in batch])
                answers.update(zip(batch, said, strict=True))
        return [answers[i] for i in range(len(items))]

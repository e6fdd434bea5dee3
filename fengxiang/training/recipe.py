"""Trains the default model: `python -m fengxiang.training.recipe DATA WORK`."""

import copy
import random
from pathlib import Path

import torch
import typer

from fengxiang.models.analyzer import Analyzer
from fengxiang.models.tokenizing import TextEncoder
from fengxiang.training.calibration import calibrate
from fengxiang.training.corpus import dev_examples, training_examples
from fengxiang.training.export import save_model
from fengxiang.training.objective import Objective
from fengxiang.training.pretrained import from_pretrained
from fengxiang.training.self_labelling import self_labelled
from fengxiang.training.trainer import train

_FIRST_SHARE = 0.5
_SECOND_PACE = 0.7


def main(
    data: Path,
    work: Path,
    name: str = "fengxiang-minilm",
    encoder: str = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    post_layers: int = 6,
    stance_layers: int = 6,
    scale: float = 1.0,
    seed: int = 0,
) -> None:
    """Train on the sets under DATA and write WORK/model. Run it again to resume."""
    torch.manual_seed(seed)
    examples = training_examples(data, _FIRST_SHARE * scale, seed, is_last=False)
    texts = sorted({example.text for example in examples})
    config, network, tokenizer = from_pretrained(name, encoder, post_layers, stance_layers, texts)
    objective = Objective(config, network, TextEncoder(tokenizer))
    objective.to("cuda" if torch.cuda.is_available() else "cpu")
    work.mkdir(parents=True, exist_ok=True)
    dev = dev_examples(data, seed)

    def save(out: Path) -> None:
        calibrated = copy.deepcopy(objective)
        print("Temperatures:", calibrate(calibrated, dev))
        config.transitions = objective.transitions()
        save_model(config, calibrated.network, tokenizer, out)

    train(objective, examples, work / "first.pt", seed)
    save(work / "teacher")
    examples = training_examples(data, (1 - _FIRST_SHARE) * scale, seed + 1, is_last=True)
    examples += self_labelled(Analyzer.load(work / "teacher"), data, scale, seed)
    random.Random(seed).shuffle(examples)
    train(objective, examples, work / "second.pt", seed, _SECOND_PACE)
    save(work / "model")


if __name__ == "__main__":
    typer.run(main)

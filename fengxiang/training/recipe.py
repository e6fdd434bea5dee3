"""Trains the default model: `python -m fengxiang.training.recipe DATA WORK`."""

from pathlib import Path

import torch
import typer

from fengxiang.models.tokenizing import TextEncoder
from fengxiang.training.calibration import calibrate
from fengxiang.training.corpus import dev_examples, finishing_examples, public_examples
from fengxiang.training.export import save_model
from fengxiang.training.objective import Objective
from fengxiang.training.pretrained import from_pretrained
from fengxiang.training.trainer import train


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
    examples = public_examples(data, scale, seed)
    texts = sorted({example.text for example in examples})
    config, network, tokenizer = from_pretrained(name, encoder, post_layers, stance_layers, texts)
    objective = Objective(config, network, TextEncoder(tokenizer))
    objective.to("cuda" if torch.cuda.is_available() else "cpu")
    work.mkdir(parents=True, exist_ok=True)
    train(objective, examples, work / "public.pt", seed)
    train(objective, finishing_examples(data, scale, seed), work / "finishing.pt", seed, pace=0.5)
    print("Temperatures:", calibrate(objective, dev_examples(data, seed)))
    config.transitions = objective.transitions()
    save_model(config, network, tokenizer, work / "model")


if __name__ == "__main__":
    typer.run(main)

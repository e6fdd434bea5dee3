"""The training loop: seeded, and resumable from its checkpoint."""

import random
from collections.abc import Callable, Sequence
from pathlib import Path

import torch
from tqdm import tqdm

from fengxiang.models.precision import fast_arithmetic
from fengxiang.models.tokenizing import length_sorted_batches
from fengxiang.training.examples import Example
from fengxiang.training.objective import Objective

ENCODER_RATE = 1.1e-4
HEAD_RATE = 1e-3
WARMUP = 0.04
BATCH_TOKENS = 1800
# Sorting only within a pool keeps padding low, and still mixes the sets in every step.
POOL_EXAMPLES = 3000
CHECKPOINT_STEPS = 200
# A few short rows would fill so few batches that nothing is learnt, so theirs are smaller.
_FEWEST_BATCHES = 70


def train(
    objective: Objective,
    examples: Sequence[Example],
    checkpoint: Path | None,
    seed: int,
    pace: float = 1.0,
) -> None:
    """Trains the shared network. `pace` scales the learning rates."""
    batches = _batches(objective, examples, random.Random(seed))
    run(objective, batches, _optimizer(objective, pace), checkpoint, seed)


def run(
    objective: torch.nn.Module,
    steps: Sequence[object],
    optimizer: torch.optim.Optimizer,
    checkpoint: Path | None,
    seed: int,
    after_step: Callable[[int], None] = lambda _: None,
) -> None:
    """A step is a batch, for which the objective gives its losses by name."""
    device = next(objective.parameters()).device
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer,
        lambda step: min(
            1, (step + 1) / (WARMUP * len(steps)), (1 - step / len(steps)) / (1 - WARMUP)
        ),
    )
    if checkpoint and checkpoint.exists():
        saved = torch.load(checkpoint, map_location=device)
        objective.load_state_dict(saved["objective"])
        optimizer.load_state_dict(saved["optimizer"])
        schedule.load_state_dict(saved["schedule"])

    objective.train()
    recent: dict[str, float] = {}
    first = schedule.last_epoch
    progress = tqdm(steps[first:], initial=first, total=len(steps), mininterval=5, smoothing=0.01)
    for batch in progress:
        torch.manual_seed(seed + schedule.last_epoch)
        with fast_arithmetic(device):
            losses: dict[str, torch.Tensor] = objective(batch)
        if losses:
            torch.autograd.backward(list(losses.values()))
        for task, loss in losses.items():
            recent[task] = 0.99 * recent.get(task, loss.item()) + 0.01 * loss.item()
        torch.nn.utils.clip_grad_norm_(objective.parameters(), 50.0)
        optimizer.step()
        optimizer.zero_grad()
        schedule.step()
        progress.set_postfix(recent, refresh=False)
        after_step(schedule.last_epoch)
        is_due = schedule.last_epoch % CHECKPOINT_STEPS == 0 or schedule.last_epoch == len(steps)
        if checkpoint and is_due:
            partial = checkpoint.with_suffix(".partial")
            torch.save(
                {
                    "objective": objective.state_dict(),
                    "optimizer": optimizer.state_dict(),
                    "schedule": schedule.state_dict(),
                },
                partial,
            )
            partial.replace(checkpoint)
    objective.eval()


def _batches(
    objective: Objective, examples: Sequence[Example], rng: random.Random
) -> list[list[Example]]:
    batches = []
    budget = min(BATCH_TOKENS, 1 + sum(len(e.text) for e in examples) // _FEWEST_BATCHES)
    for start in range(0, len(examples), POOL_EXAMPLES):
        pool = examples[start : start + POOL_EXAMPLES]
        posts = objective.encoder.encode([e.text[: objective.config.longest_chars] for e in pool])
        lengths = [len(post.token_ids) for post in posts]
        batches += [[pool[i] for i in b] for b in length_sorted_batches(lengths, budget)]
    rng.shuffle(batches)
    return batches


def _optimizer(objective: Objective, pace: float) -> torch.optim.AdamW:
    # Frozen, the vectors of words that training never meets stay in step with the rest.
    objective.network.post.words.requires_grad_(False)
    encoder: list[torch.Tensor] = []
    heads: list[torch.Tensor] = []
    for name, parameter in objective.named_parameters():
        if parameter.requires_grad:
            is_pretrained = any(part in name for part in ("layers", "positions", "embedding_norm"))
            (encoder if is_pretrained else heads).append(parameter)
    groups = [
        {"params": encoder, "lr": pace * ENCODER_RATE},
        {"params": heads, "lr": pace * HEAD_RATE},
    ]
    return torch.optim.AdamW(groups, weight_decay=0.01, fused=True)

"""`fengxiang`, with the model replaced by a constant."""

from collections.abc import Sequence

from fengxiang.cli.main import run
from fengxiang.models.analyzer import Analyzer
from fengxiang.models.verdicts import Choice, Question, Verdict

_SURE = Choice(0, 1.0)


def _constant(analyzer: Analyzer, questions: Sequence[Question]) -> dict[Question, Verdict]:
    return {q: Verdict(_SURE, [_SURE] * len(q.targets), []) for q in questions}


def replace_the_model() -> None:
    Analyzer._decide = _constant  # type: ignore[assignment, method-assign]


if __name__ == "__main__":
    replace_the_model()
    run()

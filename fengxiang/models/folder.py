"""A model folder: one copy of the weights, which both runtimes and the trainer read."""

import hashlib
import re
from pathlib import Path

import platformdirs
from pydantic import BaseModel, ValidationError
from tokenizers import Tokenizer

from fengxiang.models.config import ModelConfig
from fengxiang.models.lessons import LESSONS, Lesson
from fengxiang.schemas.errors import ModelError, summarize

BUNDLED = Path(__file__).with_name("bundled")
CONFIG, TOKENIZER, WEIGHTS = "config.json", "tokenizer.json", "weights.safetensors"
POST_GRAPH, STANCE_GRAPH = "post.onnx", "stance.onnx"
FILES = CONFIG, TOKENIZER, WEIGHTS, POST_GRAPH, STANCE_GRAPH
LESSONS_FILE, VOCABULARY = "lessons.json", "vocabulary.json"
_ANY_FILES = *FILES, LESSONS_FILE, VOCABULARY


class ModelFolder:
    def __init__(self, model: str | Path | None = None) -> None:
        """`model` is a folder, a Hugging Face hub name, or None for the bundled model."""
        self.path = locate(model)
        if is_a_papers(self.path):
            raise ModelError(f"{model} is a published architecture, which trains only with --arch.")
        if missing := [name for name in FILES if not (self.path / name).is_file()]:
            raise ModelError(f"{model} is not a Fengxiang model: it lacks {', '.join(missing)}.")
        try:
            self.config = ModelConfig.model_validate_json((self.path / CONFIG).read_bytes())
        except ValidationError as error:
            raise ModelError(f"{self.path / CONFIG} is not valid: {summarize(error)}") from error

    def tokenizer(self) -> Tokenizer:
        return Tokenizer.from_file(str(self.path / TOKENIZER))

    def lessons(self) -> dict[str, Lesson]:
        """By the topic's folded statement."""
        file = self.path / LESSONS_FILE
        try:
            return LESSONS.validate_json(file.read_bytes()) if file.is_file() else {}
        except ValidationError as error:
            raise ModelError(f"{file} is not valid: {summarize(error)[:200]}") from error


def model_files(folder: Path) -> list[Path]:
    return [file for name in _ANY_FILES if (file := folder / name).is_file()]


def identity(name: str, folder: Path) -> str:
    """The name and a hash of the content."""
    digest = hashlib.sha256()
    for file in model_files(folder):
        with file.open("rb") as content:
            digest.update(hashlib.file_digest(content, "sha256").digest())
    return f"{name}@{digest.hexdigest()[:12]}"


def is_a_papers(folder: Path) -> bool:
    """Whether it holds one of the published models, and not the shared network."""
    return (folder / VOCABULARY).is_file()


def save_config(config: BaseModel, folder: Path) -> None:
    (folder / CONFIG).write_text(config.model_dump_json(indent=2) + "\n", encoding="utf-8")


def locate(model: str | Path | None) -> Path:
    if model is None:
        return BUNDLED
    if Path(model).is_dir():
        return Path(model)
    if not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", str(model)) or Path(model).parent.is_dir():
        raise ModelError(f"There is no model folder {model}.")

    from huggingface_hub import errors, snapshot_download

    target = platformdirs.user_cache_path("fengxiang") / "models" / model
    try:
        return Path(
            snapshot_download(str(model), local_dir=target, allow_patterns=list(_ANY_FILES))
        )
    except (OSError, errors.HFValidationError) as error:
        raise ModelError(f"{model} is no folder, and the model hub did not give it.") from error

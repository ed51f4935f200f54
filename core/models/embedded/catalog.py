"""What the `local` model names stand for, and where their files are kept."""

import os
from dataclasses import dataclass
from pathlib import Path

from panelist.core.support.errors import ConfigError


@dataclass(frozen=True)
class PublishedModel:
    """A model as its publisher released it, and the form in which it is kept."""

    title: str
    revision: str
    sha256: str  # of the weights
    download_bytes: int
    kept_bytes: int
    quantization: str

    @property
    def repository(self) -> str:
        return f"HuggingFaceTB/{self.title}-Instruct"

    @property
    def path(self) -> Path:
        # Raise the version when the converter's output changes, or old files stay in use.
        return cache_folder() / f"{self.title}-{self.quantization}.v1.gguf".lower()


PUBLISHED = {
    "local/smollm2-1.7b": PublishedModel(
        title="SmolLM2-1.7B",
        revision="31b70e2e869a7173562077fd711b654946d38674",
        sha256="f55217be716b6a997b97b9d8d7eb6fad02e00858f5010ec24f64603c3a98a0e8",
        download_bytes=3_422_777_952,
        kept_bytes=1_016_000_000,
        quantization="Q4_0",
    ),
    "local/smollm2-360m": PublishedModel(
        title="SmolLM2-360M",
        revision="a10cc1512eabd3dde888204e902eca88bddb4951",
        sha256="e6bffe7435d7ddc10fd3b9a9efd429dafbacb1cb17015fb5562664e7532bf86e",
        download_bytes=723_674_912,
        kept_bytes=387_000_000,
        quantization="Q8_0",
    ),
    "local/smollm2-135m": PublishedModel(
        title="SmolLM2-135M",
        revision="12fd25f77366fa6b3b4b768ec3050bf629380bac",
        sha256="5af571cbf074e6d21a03528d2330792e532ca608f24ac70a143f6b369968ab8c",
        download_bytes=269_060_552,
        kept_bytes=145_000_000,
        quantization="Q8_0",
    ),
}
_CHOICES = "local (SmolLM2-1.7B), local/smollm2-360m, local/smollm2-135m or local/PATH.gguf"


def is_embedded(name: str) -> bool:
    """Whether the name is `local` or starts with `local/`. It may still name no model."""
    return name.partition("/")[0].lower() == "local"


def describe(name: str) -> str:
    """Describe the model for the start-up line, or raise ConfigError for a wrong name."""
    model = resolve(name)
    return f"{model.name if isinstance(model, Path) else model.title} on this machine"


def resolve(name: str) -> PublishedModel | Path:
    """Return the published model, or the path of the user's own GGUF file."""
    folded = name.lower()
    if found := PUBLISHED.get("local/smollm2-1.7b" if folded == "local" else folded):
        return found
    if not (is_embedded(name) and folded.endswith(".gguf")):
        raise ConfigError(f"There is no embedded model {name!r}. Choose {_CHOICES}.")
    written = os.path.expanduser(name.partition("/")[2])
    # In local/models/a.gguf, the one slash may be meant as the root too.
    for path in (written, f"/{written}"):
        if os.path.isfile(path):
            return Path(path).absolute()
    raise ConfigError(
        f"The model file {os.path.abspath(written)} does not exist. Choose {_CHOICES}."
    )


def cache_folder() -> Path:
    if chosen := os.environ.get("PANELIST_CACHE"):
        return Path(os.path.expanduser(chosen)).absolute()
    return Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "panelist")

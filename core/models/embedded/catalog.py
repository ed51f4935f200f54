"""What the `local` model names stand for, and where their files are kept."""

import os
import re
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from panelist.core.models.embedded import templates
from panelist.core.support.errors import ConfigError


@dataclass(frozen=True)
class Family:
    """What the sizes of one model have in common."""

    repository: str
    architecture: str
    pre_tokenizer: str
    template: str
    tools: bool = False
    """Whether it was trained to call tools."""


_SMOLLM2 = Family("HuggingFaceTB/{}-Instruct", "llama", "smollm", templates.SMOLLM2)
_SMOLLM3 = Family("HuggingFaceTB/{}", "smollm3", "smaug-bpe", templates.SMOLLM3, tools=True)


@dataclass(frozen=True)
class HubFile:
    """A GGUF file that someone has published on Hugging Face. It is used as it is."""

    repository: str
    filename: str

    @property
    def title(self) -> str:
        return PurePosixPath(self.filename).name

    @property
    def path(self) -> Path:
        return cache_folder() / "hf" / self.repository / self.filename


@dataclass(frozen=True)
class PublishedModel:
    """A model as its publisher released it, and the form in which it is kept."""

    title: str
    revision: str
    weights: dict[str, str]
    """The SHA-256 of each file of weights."""
    download_bytes: int
    kept_bytes: int
    quantization: str
    family: Family = _SMOLLM2

    @property
    def repository(self) -> str:
        return self.family.repository.format(self.title)

    @property
    def path(self) -> Path:
        # Raise the version when the converter's output changes, or old files stay in use.
        return cache_folder() / f"{self.title}-{self.quantization}.v1.gguf".lower()


PUBLISHED = {
    "local/smollm3-3b": PublishedModel(
        title="SmolLM3-3B",
        revision="fcdab600285a1a9288ed2b08a38e2499bb9cca79",
        weights={
            "model-00001-of-00002.safetensors": (
                "e5eed4113a925264c33e3cdf76cd9f547c06a207ef2270914a7274a2bf685ffd"
            ),
            "model-00002-of-00002.safetensors": (
                "6c3ad90646457295723e4da5ee8afac47006e20407b122df5174693dd8d68a43"
            ),
        },
        download_bytes=6_150_235_008,
        kept_bytes=1_880_000_000,
        quantization="Q4_0",
        family=_SMOLLM3,
    ),
    "local/smollm2-1.7b": PublishedModel(
        title="SmolLM2-1.7B",
        revision="31b70e2e869a7173562077fd711b654946d38674",
        weights={
            "model.safetensors": (
                "f55217be716b6a997b97b9d8d7eb6fad02e00858f5010ec24f64603c3a98a0e8"
            )
        },
        download_bytes=3_422_777_952,
        kept_bytes=1_016_000_000,
        quantization="Q4_0",
    ),
    "local/smollm2-360m": PublishedModel(
        title="SmolLM2-360M",
        revision="a10cc1512eabd3dde888204e902eca88bddb4951",
        weights={
            "model.safetensors": (
                "e6bffe7435d7ddc10fd3b9a9efd429dafbacb1cb17015fb5562664e7532bf86e"
            )
        },
        download_bytes=723_674_912,
        kept_bytes=387_000_000,
        quantization="Q8_0",
    ),
    "local/smollm2-135m": PublishedModel(
        title="SmolLM2-135M",
        revision="12fd25f77366fa6b3b4b768ec3050bf629380bac",
        weights={
            "model.safetensors": (
                "5af571cbf074e6d21a03528d2330792e532ca608f24ac70a143f6b369968ab8c"
            )
        },
        download_bytes=269_060_552,
        kept_bytes=145_000_000,
        quantization="Q8_0",
    ),
}
_CHOICES = (
    "local (SmolLM2-1.7B), local/smollm3-3b, local/hf/OWNER/REPO/FILE.gguf, local/smollm2-360m, "
    "local/smollm2-135m or local/PATH.gguf"
)
# No part begins with a dot, so that the name cannot lead out of the cache folder.
_ON_THE_HUB = re.compile(r"hf/(\w[\w.-]*/\w[\w.-]*)/((?:\w[\w.+-]*/)*\w[\w.+-]*)", re.ASCII)


def is_embedded(name: str) -> bool:
    """Whether the name is `local` or starts with `local/`. It may still name no model."""
    return name.partition("/")[0].lower() == "local"


def describe(name: str) -> str:
    """Describe the model for the start-up line, or raise ConfigError for a wrong name."""
    model = resolve(name)
    return f"{model.name if isinstance(model, Path) else model.title} on this machine"


def calls_tools(name: str) -> bool:
    """A file of the user's own choosing is not assumed to."""
    model = resolve(name)
    return isinstance(model, PublishedModel) and model.family.tools


def resolve(name: str) -> PublishedModel | HubFile | Path:
    """Return the published model, the file on the hub, or the path of the user's own GGUF file."""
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
    if on_the_hub := _ON_THE_HUB.fullmatch(written):
        return HubFile(repository=on_the_hub[1], filename=on_the_hub[2])
    raise ConfigError(
        f"The model file {os.path.abspath(written)} does not exist. Choose {_CHOICES}."
    )


def cache_folder() -> Path:
    if chosen := os.environ.get("PANELIST_CACHE"):
        return Path(os.path.expanduser(chosen)).absolute()
    return Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "panelist")

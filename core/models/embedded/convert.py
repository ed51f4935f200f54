"""Converts a model's published safetensors to GGUF, one tensor at a time and without torch."""

import json
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import gguf
import numpy as np
from numpy.typing import NDArray

from panelist.core.models.embedded.catalog import Family, PublishedModel

SMALL_FILES = ("config.json", "tokenizer.json")
_TAGS = [f"<{end}{tag}>" for tag in ("think", "tool_call", "tool_response") for end in ("", "/")]


def convert(
    source: Path,
    target: Path,
    model: PublishedModel,
    progress: Callable[[list[str]], Iterable[str]],
) -> None:
    """Write the model whose files are in the folder `source` to the file `target`."""
    config, tokenizer = (json.loads((source / name).read_bytes()) for name in SMALL_FILES)
    writer = gguf.GGUFWriter(target, model.family.architecture)
    writer.add_name(model.title)
    _add_shape(writer, config)
    _add_tokenizer(writer, config, tokenizer, model.family)

    architecture = gguf.MODEL_ARCH[model.family.architecture.upper()]
    names = gguf.get_tensor_name_map(architecture, config["num_hidden_layers"])
    head_size = config["hidden_size"] // config["num_attention_heads"]
    stored = {name: place for file in model.weights for name, place in _tensors_in(source / file)}
    for name in progress(list(stored)):
        tensor = stored[name].read()
        if ".q_proj." in name or ".k_proj." in name:
            tensor = _interleave(tensor, head_size)
        if tensor.ndim == 1:
            kind = gguf.GGMLQuantizationType.F32
        elif "embed_tokens" in name:  # also the output matrix, where error costs the most
            kind = gguf.GGMLQuantizationType.Q8_0
        else:
            kind = gguf.GGMLQuantizationType[model.quantization]
        renamed = names[name.removesuffix(".weight")] + ".weight"
        writer.add_tensor(renamed, gguf.quantize(tensor, kind), raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


class _StoredTensor(NamedTuple):
    file: Path
    start: int
    size: int
    shape: list[int]

    def read(self) -> NDArray[np.float32]:
        with self.file.open("rb") as stream:
            stream.seek(self.start)
            return _widen(stream.read(self.size)).reshape(self.shape)


def _tensors_in(file: Path) -> Iterator[tuple[str, _StoredTensor]]:
    with file.open("rb") as stream:
        index = json.loads(stream.read(int.from_bytes(stream.read(8), "little")))
        data_start = stream.tell()
    index.pop("__metadata__", None)
    for name, entry in index.items():
        start, end = entry["data_offsets"]
        yield name, _StoredTensor(file, data_start + start, end - start, entry["shape"])


def _widen(data: bytes) -> NDArray[np.float32]:
    """Read bfloat16 values. numpy lacks the type, but it is the upper half of a float32."""
    wide = np.frombuffer(data, "<u2").astype(np.uint32)
    wide <<= 16
    return wide.view(np.float32)


def _interleave(matrix: NDArray[np.float32], head_size: int) -> NDArray[np.float32]:
    """Rotary embedding pairs a head's two halves when published, but neighbours in llama.cpp."""
    halves = matrix.reshape(-1, 2, head_size // 2, matrix.shape[1])
    return halves.swapaxes(1, 2).reshape(matrix.shape)


def _add_shape(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])


def _add_tokenizer(
    writer: gguf.GGUFWriter, config: dict[str, Any], tokenizer: dict[str, Any], family: Family
) -> None:
    added = {token["content"]: token["id"] for token in tokenizer["added_tokens"]}
    vocabulary = tokenizer["model"]["vocab"] | added
    tokens = sorted(vocabulary, key=vocabulary.get)
    merges = tokenizer["model"]["merges"]
    types = {token: gguf.TokenType.CONTROL for token in added if "<|" in token}
    # These are one token each, and are also printed. Any other added token, such as <filename>,
    # is read as the text that it is.
    types |= {token: gguf.TokenType.USER_DEFINED for token in _TAGS if token in added}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(family.pre_tokenizer)
    writer.add_token_list(tokens)
    writer.add_token_types([types.get(token, gguf.TokenType.NORMAL) for token in tokens])
    writer.add_token_merges([pair if isinstance(pair, str) else " ".join(pair) for pair in merges])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(family.template)

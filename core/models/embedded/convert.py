"""Converts SmolLM2's published safetensors to GGUF, one tensor at a time and without torch."""

import json
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from numpy.typing import NDArray

from panelist.core.models.embedded.catalog import PublishedModel

WEIGHTS = "model.safetensors"
SMALL_FILES = ("config.json", "tokenizer.json")

# ChatML, as the model was trained. llama.cpp reads control tokens anywhere in the rendered
# prompt, so a marker inside a message is broken up. Otherwise a person could write a system
# message.
_TEMPLATE = (
    "{% for message in messages %}"
    "<|im_start|>{{ message.role }}\n"
    "{{ (message.content or '') | replace('<|', '< |') }}<|im_end|>\n"
    "{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)


def convert(
    source: Path,
    target: Path,
    model: PublishedModel,
    progress: Callable[[list[str]], Iterable[str]],
) -> None:
    """Write the model whose files are in the folder `source` to the file `target`."""
    config, tokenizer = (json.loads((source / name).read_bytes()) for name in SMALL_FILES)
    writer = gguf.GGUFWriter(target, "llama")
    writer.add_name(model.title)
    _add_shape(writer, config)
    _add_tokenizer(writer, config, tokenizer)

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    head_size = config["hidden_size"] // config["num_attention_heads"]
    with (source / WEIGHTS).open("rb") as file:
        index = json.loads(file.read(int.from_bytes(file.read(8), "little")))
        index.pop("__metadata__", None)
        data_start = file.tell()
        for name in progress(list(index)):
            start, end = index[name]["data_offsets"]
            file.seek(data_start + start)
            tensor = _widen(file.read(end - start)).reshape(index[name]["shape"])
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
    writer: gguf.GGUFWriter, config: dict[str, Any], tokenizer: dict[str, Any]
) -> None:
    vocabulary = tokenizer["model"]["vocab"]
    tokens = sorted(vocabulary, key=vocabulary.get)
    merges = tokenizer["model"]["merges"]
    # The other added tokens, such as <filename>, are left to be read as the text that they are.
    control = {added["content"] for added in tokenizer["added_tokens"] if "<|" in added["content"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(
        [gguf.TokenType.CONTROL if token in control else gguf.TokenType.NORMAL for token in tokens]
    )
    writer.add_token_merges([pair if isinstance(pair, str) else " ".join(pair) for pair in merges])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(_TEMPLATE)

"""Turns a SmolLM2 or SmolLM3 checkpoint into a quantized GGUF file, in one pass."""

import errno
import json
import os
import re
import shutil
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import gguf
import ml_dtypes  # noqa: F401  (importing it lets NumPy read bfloat16)
import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open

from crossfire.domain.errors import UsageError

_SETTINGS = ("config.json", "tokenizer.json", "tokenizer_config.json")
_TEMPLATE, _WEIGHTS = "chat_template.jinja", re.compile(r"model(-\d+-of-\d+)?\.safetensors")
_SPLITTERS = {"llama": "smollm", "smollm3": "smaug-bpe"}  # llama.cpp's name for each one's pre-tokenizer
_QUANTS = {"Q4_0": 0.31, "Q8_0": 0.54}  # with their sizes, as a share of the checkpoint's
_SMALL_CHECKPOINT_BYTES = 1_000_000_000  # the smaller models are fast at eight bits, and suffer most at four
_ROWS_AT_ONCE = 128  # keeps the quantizer's working arrays in the processor's cache


def can_convert(repo: str, files: Sequence[str], quant: str) -> bool:
    if not re.search("smollm[23]", repo.lower()) or set(_SETTINGS) - set(files) or not any(map(_WEIGHTS.match, files)):
        return False
    if quant and quant not in _QUANTS:
        raise UsageError(f"{repo} is converted to {' or '.join(_QUANTS)}, not {quant}.")
    return True


def needed(files: Sequence[str]) -> list[str]:
    return [file for file in files if file in (*_SETTINGS, _TEMPLATE) or _WEIGHTS.fullmatch(file)]


def size_after(size: int, quant: str) -> float:
    return size * _QUANTS[quant or _usual_quant(size)]


def _usual_quant(size: int) -> str:
    return "Q8_0" if size < _SMALL_CHECKPOINT_BYTES else "Q4_0"


def to_gguf(files: Mapping[str, Path], target: Path, name: str, quant: str, say: Callable[[str], None]) -> None:
    quant = quant or _usual_quant(sum(path.stat().st_size for path in files.values()))
    say(f"Converting {name} to {quant}; this is done once")
    writer = gguf.GGUFWriter(target, "smollm3" if "smollm3" in name.lower() else "llama")
    try:
        config, tokenizer, chat = (json.loads(files[file].read_bytes()) for file in _SETTINGS)
        if config["model_type"] != writer.arch:
            raise ValueError(f"its architecture is {config['model_type']}")
        writer.add_name(name)
        writer.add_file_type(gguf.LlamaFileType[f"MOSTLY_{quant}"])
        writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
        writer.add_chat_template(files[_TEMPLATE].read_text("utf-8") if _TEMPLATE in files else chat["chat_template"])
        _add_shape(writer, config)
        _add_vocabulary(writer, config, tokenizer)
        shards = [path for file, path in files.items() if _WEIGHTS.fullmatch(file)]
        _add_weights(writer, config, shards, gguf.GGMLQuantizationType[quant], say)
        _write(writer, target)
    except (KeyError, ValueError, SafetensorError, gguf.QuantError) as error:
        raise UsageError(
            f"{name} cannot be converted ({type(error).__name__}: {error}).\n"
            "Name a SmolLM2 or SmolLM3 chat model, or a repository of GGUF files."
        ) from None
    finally:
        writer.close()


def _add_shape(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    for add, key in (
        (writer.add_block_count, "num_hidden_layers"),
        (writer.add_context_length, "max_position_embeddings"),
        (writer.add_embedding_length, "hidden_size"),
        (writer.add_feed_forward_length, "intermediate_size"),
        (writer.add_head_count, "num_attention_heads"),
        (writer.add_head_count_kv, "num_key_value_heads"),
        (writer.add_layer_norm_rms_eps, "rms_norm_eps"),
        (writer.add_rope_freq_base, "rope_theta"),
    ):
        add(config[key])
    writer.add_rope_dimension_count(_head_size(config))


def _add_vocabulary(writer: gguf.GGUFWriter, config: dict[str, Any], tokenizer: dict[str, Any]) -> None:
    by_id = {number: text for text, number in tokenizer["model"]["vocab"].items()}
    by_id |= {added["id"]: added["content"] for added in tokenizer["added_tokens"]}
    kinds = [gguf.TokenType.NORMAL] * len(by_id)
    for added in tokenizer["added_tokens"]:  # `<think>` is not special, and must reach the reply
        kinds[added["id"]] = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
    merges = tokenizer["model"]["merges"]  # pairs in newer files, "a b" in older ones
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(_SPLITTERS[writer.arch])
    writer.add_token_list([by_id[number] for number in range(len(by_id))])
    writer.add_token_types(kinds)
    writer.add_token_merges([" ".join(merge) if isinstance(merge, list) else merge for merge in merges])
    writer.add_add_bos_token(False)
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])


def _add_weights(
    writer: gguf.GGUFWriter,
    config: dict[str, Any],
    shards: Sequence[Path],
    quant: gguf.GGMLQuantizationType,
    say: Callable[[str], None],
) -> None:
    names = gguf.TensorNameMap(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    keys = [(shard, key) for shard in shards for key in safe_open(shard, framework="numpy").keys()]  # noqa: SIM118
    for done, (shard, key) in enumerate(keys, 1):
        name = names[key.removesuffix(".weight")] + ".weight"
        with safe_open(shard, framework="numpy") as tensors:  # left open, all that was read would count as memory
            values = tensors.get_tensor(key)
        if ".attn_q." in name or ".attn_k." in name:
            values = values[_rotary_order(len(values), _head_size(config))]
        if values.ndim == 1:
            writer.add_tensor(name, values.astype(np.float32))
        else:
            # The embeddings also score every next token, where rounding hurts most.
            kind = quant if name.startswith("blk.") else gguf.GGMLQuantizationType.Q8_0
            writer.add_tensor(name, _quantize(values, kind), raw_dtype=kind)
        if 4 * done // len(keys) > 4 * (done - 1) // len(keys):
            say(f"Converting: {4 * done // len(keys) * 25}%")


def _head_size(config: dict[str, Any]) -> int:
    return int(config["hidden_size"] // config["num_attention_heads"])


def _rotary_order(rows: int, head_size: int) -> list[int]:
    """The checkpoint rotates row i of a head with row i + half; llama.cpp rotates neighbouring rows."""
    half = head_size // 2
    return [head + i + offset for head in range(0, rows, head_size) for i in range(half) for offset in (0, half)]


def _quantize(values: NDArray[Any], kind: gguf.GGMLQuantizationType) -> NDArray[Any]:
    slices = (values[start : start + _ROWS_AT_ONCE] for start in range(0, len(values), _ROWS_AT_ONCE))
    return np.concatenate([gguf.quantize(rows.astype(np.float32), kind) for rows in slices])


def _write(writer: gguf.GGUFWriter, target: Path) -> None:
    # NumPy reports a short write without its cause, so look for room first.
    needed = sum(tensor.nbytes for shard in writer.tensors for tensor in shard.values())
    if shutil.disk_usage(target.parent).free < needed:
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    with target.open("r+b") as file:
        os.fsync(file.fileno())

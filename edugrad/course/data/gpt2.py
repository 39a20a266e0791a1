"""The published weights and tokenizer of the smallest GPT-2, for a model that the learner has written."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from edugrad._runtime import downloads

URL = "https://huggingface.co/openai-community/gpt2/resolve/main/"
CHECKSUMS = {
    "tokenizer.json": "8414cab924d8b9b33013f0d221c5862f365ee9be39c5c2bfae8a5a9e970478a6",
    "model.safetensors": "248dfc3911869ec493c76e65bf2fcf7f615828b0254c12b473182f0f81d3a707",
}  # SHA-256
SETTINGS = {"vocabulary": 50257, "context": 1024, "width": 768, "heads": 12, "layers": 12}
LAYERS_OF_A_BLOCK = ("ln_1", "attn.c_attn", "attn.c_proj", "ln_2", "mlp.c_fc", "mlp.c_proj")


class GPT2:
    """`settings` are the arguments of the project's `GPT`. `weights` are NumPy arrays, in its order."""

    def __init__(self, tokenizer: Any, weights: dict[str, np.ndarray[Any, Any]]) -> None:
        self.settings, self.weights, self._tokenizer = dict(SETTINGS), weights, tokenizer

    def encode(self, text: str) -> list[int]:
        """The ids of a text's tokens."""
        return list(self._tokenizer.encode(text).ids)

    def decode(self, ids: Sequence[int]) -> str:
        """The text that these tokens spell."""
        return self._tokenizer.decode(list(ids))


def gpt2(download: bool = False, folder: str | os.PathLike[str] | None = None) -> GPT2:
    """GPT-2 from the cache, or from a `folder` of its files. Only `download=True` fetches it (550 MB)."""
    try:
        from tokenizers import CompiledTokenizer, Tokenizer  # noqa: F401  (the first is new in version 1)
    except ImportError:
        raise ImportError(
            'GPT-2 needs its tokenizer. Run `%pip install "tokenizers>=1"` in a cell.'
        ) from None
    tokenizer, model = (_find(name, download, folder) for name in CHECKSUMS)
    weights = _read_weights(model)
    return GPT2(Tokenizer.from_file(tokenizer).compile(), weights)


def _find(name: str, download: bool, folder: str | os.PathLike[str] | None) -> str:
    if folder is not None:
        if not (path := Path(folder, name).expanduser()).is_file():
            raise FileNotFoundError(f"There is no {path}. It is published at {URL}{name}")
        return str(path)
    cached = downloads.cache() / f"gpt2.{name}"
    if download or os.environ.get(downloads.ALWAYS):
        downloads.fetch([URL + name], f"sha256:{CHECKSUMS[name]}", cached, "pass its folder as `folder`")
    if not cached.is_file():
        raise FileNotFoundError(
            "GPT-2 has not been downloaded. With `download=True`, 550 MB are fetched once."
        )
    return str(cached)


def _read_weights(path: str) -> dict[str, np.ndarray[Any, Any]]:
    """The file holds each block's matrices as (in, out), and `Linear` as (out, in)."""
    from safetensors import SafetensorError, safe_open

    blocks = [f"h.{block}.{layer}" for block in range(SETTINGS["layers"]) for layer in LAYERS_OF_A_BLOCK]
    names = [f"{layer}.{kind}" for layer in (*blocks, "ln_f") for kind in ("weight", "bias")]
    try:
        with safe_open(path, "np") as file:
            embeddings = {name: file.get_tensor(name) for name in ("wte.weight", "wpe.weight")}
            return embeddings | {name: file.get_tensor(name).T for name in names}
    except SafetensorError as error:
        raise ValueError(f"{path} is damaged, or does not hold GPT-2's weights: {error}") from None

"""`course.gpt2`, and the reference's GPT with its weights."""

from pathlib import Path

import numpy as np
import pytest
import safetensors.torch
import tokenizers
import torch
import torch.nn.functional as F

from edugrad import course
from edugrad._runtime import downloads
from edugrad.course.project import importing

REFERENCE = Path(__file__).parents[3] / "solutions/mytorch"


def test_nothing_is_downloaded_unless_asked_for(monkeypatch, tmp_path):
    monkeypatch.setenv("EDUGRAD_DATA", str(tmp_path))
    monkeypatch.delenv(downloads.ALWAYS, raising=False)
    with pytest.raises(FileNotFoundError, match="download=True"):
        course.gpt2()
    assert list(tmp_path.iterdir()) == []


def test_a_folder_with_a_missing_or_damaged_file_is_named(tmp_path):
    (tmp_path / "model.safetensors").write_text("cut short")
    with pytest.raises(FileNotFoundError, match="tokenizer.json"):
        course.gpt2(folder=tmp_path)
    (tmp_path / "tokenizer.json").write_text("{")
    with pytest.raises(ValueError, match="model.safetensors is damaged"):
        course.gpt2(folder=tmp_path)


def test_a_missing_tokenizer_says_how_to_get_it(monkeypatch):
    monkeypatch.delattr(tokenizers, "CompiledTokenizer")
    with pytest.raises(ImportError, match="pip install"):
        course.gpt2()


def logits_on_pytorch(file, ids):
    """Straight from the file's own names, with PyTorch's attention: nothing here is shared with mytorch."""
    state = safetensors.torch.load_file(file)

    def norm(x, name):
        return F.layer_norm(x, (768,), state[f"{name}.weight"], state[f"{name}.bias"])

    def linear(x, name):
        return x @ state[f"{name}.weight"] + state[f"{name}.bias"]

    x = state["wte.weight"][ids] + state["wpe.weight"][: len(ids)]
    for block in (f"h.{number}" for number in range(12)):
        parts = linear(norm(x, f"{block}.ln_1"), f"{block}.attn.c_attn").chunk(3, -1)
        heads = [part.unflatten(-1, (12, 64)).transpose(0, 1) for part in parts]
        seen = F.scaled_dot_product_attention(*heads, is_causal=True).transpose(0, 1).flatten(1)
        x = x + linear(seen, f"{block}.attn.c_proj")
        hidden = F.gelu(linear(norm(x, f"{block}.ln_2"), f"{block}.mlp.c_fc"), approximate="tanh")
        x = x + linear(hidden, f"{block}.mlp.c_proj")
    return norm(x, "ln_f") @ state["wte.weight"].T


@pytest.mark.slow
def test_the_published_weights_give_pytorchs_logits():
    try:
        gpt2 = course.gpt2(download=True)
    except ConnectionError as error:
        pytest.skip(str(error))
    text = " ".join(course.constitution().split())[58:400] + " naïve 🙂"
    ids = gpt2.encode(text)
    assert gpt2.decode(ids) == text and gpt2.encode("Hello world") == [15496, 995]

    mytorch = importing.import_afresh(REFERENCE)
    from mytorch.gpt import GPT

    model = GPT(**gpt2.settings)
    with mytorch.no_grad():
        for parameter, array in zip(model.parameters(), gpt2.weights.values(), strict=True):
            parameter[...] = mytorch.tensor(array)
        ours = model(mytorch.tensor([ids]))[0].array
    theirs = logits_on_pytorch(downloads.cache() / "gpt2.model.safetensors", torch.tensor(ids))
    gap = np.abs(ours - theirs.numpy()).max()
    print(f"largest difference among {ours.shape} logits: {gap:.1e}")
    assert gap < 1e-3

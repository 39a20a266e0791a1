"""Train a small character-level GPT, and sample from it."""

import argparse
import math
from dataclasses import dataclass
from pathlib import Path

import torch
import torch.nn as nn
from torch.nn import functional as F

VERSE = """\
The miller had a little wheel that turned the whole day long,
and every time the wheel went round it hummed a little song.
The baker had a little fire that burned the whole night through,
and every loaf the baker baked, the miller ate it too.
The sailor had a little boat that leaned against the rain,
and every time it sailed away, it sailed back home again.
The weaver had a little loom that clattered like a cart,
and every time the thread ran out, she went back to the start.
"""


@dataclass
class Config:
    vocabulary: int
    context: int = 32
    width: int = 64
    heads: int = 4
    layers: int = 2
    dropout: float = 0.02


class Attention(nn.Module):
    def __init__(self, config: Config) -> None:
        super().__init__()
        self.heads = config.heads
        self.qkv = nn.Linear(config.width, 3 * config.width)
        self.out = nn.Linear(config.width, config.width)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        batch, time, width = x.shape
        query, key, value = self.qkv(x).view(batch, time, 3, self.heads, -1).permute(2, 0, 3, 1, 4)
        mixed = F.scaled_dot_product_attention(query, key, value, is_causal=True)
        return self.out(mixed.transpose(1, 2).reshape(batch, time, width))


class Block(nn.Module):
    def __init__(self, config: Config) -> None:
        super().__init__()
        width = config.width
        self.attention = nn.Sequential(nn.LayerNorm(width), Attention(config))
        self.mlp = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width)
        )
        self.dropout = nn.Dropout(config.dropout)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        x = x + self.dropout(self.attention(x))
        return x + self.dropout(self.mlp(x))


def initialise(module: nn.Module) -> None:
    if isinstance(module, nn.Linear | nn.Embedding):
        nn.init.normal_(module.weight, std=0.02)
    if isinstance(module, nn.Linear) and module.bias is not None:
        nn.init.zeros_(module.bias)


class GPT(nn.Module):
    def __init__(self, config: Config) -> None:
        super().__init__()
        self.config = config
        self.tokens = nn.Embedding(config.vocabulary, config.width)
        self.positions = nn.Embedding(config.context, config.width)
        self.blocks = nn.ModuleList(Block(config) for _ in range(config.layers))
        self.norm = nn.LayerNorm(config.width)
        self.head = nn.Linear(config.width, config.vocabulary, bias=False)
        self.head.weight = self.tokens.weight  # one matrix both reads and writes characters
        self.apply(initialise)

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        x = self.tokens(tokens) + self.positions(torch.arange(tokens.size(1), device=tokens.device))
        for block in self.blocks:
            x = block(x)
        return self.head(self.norm(x))

    @torch.no_grad()
    def generate(
        self, tokens: torch.Tensor, count: int, top_k: int, temperature: float = 0.6
    ) -> torch.Tensor:
        for _ in range(count):
            logits = self(tokens[:, -self.config.context :])[:, -1] / temperature
            best, candidates = torch.topk(logits, min(top_k, self.config.vocabulary))
            choice = torch.multinomial(F.softmax(best, dim=-1), num_samples=1)
            tokens = torch.cat([tokens, candidates.gather(1, choice)], dim=1)
        return tokens


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--text", type=Path, help="a UTF-8 file to learn from, in place of a short verse")
    parser.add_argument("--steps", type=int, default=300)
    parser.add_argument("--batch-size", type=int, default=16)
    parser.add_argument("--top-k", type=int, default=5)
    parser.add_argument("--log-every", type=int, default=25)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    torch.manual_seed(args.seed)

    text = args.text.read_text(encoding="utf-8") if args.text else VERSE
    characters = sorted(set(text))
    config = Config(vocabulary=len(characters))
    if len(text) <= config.context:
        parser.error(f"the text has {len(text)} characters, and needs more than {config.context}")
    index = {character: position for position, character in enumerate(characters)}
    data = torch.tensor([index[character] for character in text])

    model = GPT(config)
    print(f"{sum(parameter.numel() for parameter in model.parameters()):,} parameters")
    groups = [
        {"params": [p for p in model.parameters() if p.dim() > 1], "weight_decay": 0.1},
        {"params": [p for p in model.parameters() if p.dim() == 1], "weight_decay": 0.0},
    ]
    optimizer = torch.optim.AdamW(groups, lr=3e-3, betas=(0.9, 0.95))

    def warm_up_then_decay(step: int) -> float:
        return min((step + 1) / 20, (1 + math.cos(math.pi * step / max(args.steps, 1))) / 2)

    scheduler = torch.optim.lr_scheduler.LambdaLR(optimizer, warm_up_then_decay)

    for step in range(1, args.steps + 1):
        starts = torch.randint(len(data) - config.context, (args.batch_size,))
        batch = torch.stack([data[start : start + config.context + 1] for start in starts])
        loss = F.cross_entropy(model(batch[:, :-1]).flatten(0, 1), batch[:, 1:].flatten())
        optimizer.zero_grad(set_to_none=True)
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        scheduler.step()
        if step % args.log_every == 0:
            print(f"step {step:4d}  loss {loss.item():.6g}")

    model.eval()
    print("samples:")
    print("".join(characters[token] for token in model.generate(data[None, :4], 180, args.top_k)[0].tolist()))


if __name__ == "__main__":
    main()

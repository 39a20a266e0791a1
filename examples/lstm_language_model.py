"""Train a word-level LSTM language model by truncated backpropagation through time."""

import argparse
import itertools
import math
import random
from pathlib import Path

import torch
import torch.nn as nn

Hidden = tuple[torch.Tensor, torch.Tensor]


def stories(count: int) -> str:
    """Each story ends with the animal and the thing that it began with, so the model needs its memory."""
    animals = ["fox", "heron", "otter", "badger", "wren", "hare"]
    things = ["key", "apple", "lantern", "feather", "coin"]
    places = ["by the river", "under the bridge", "in the orchard", "behind the mill"]
    lines = []
    for _ in range(count):
        animal, thing, place = random.choice(animals), random.choice(things), random.choice(places)
        lines.append(f"the {animal} found one {thing} {place} , so the {animal} took the {thing} home .")
    return " ".join(lines)


class LanguageModel(nn.Module):
    def __init__(self, words: int, width: int = 64, dropout: float = 0.1) -> None:
        super().__init__()
        self.embedding = nn.Embedding(words, width)
        self.lstm = nn.LSTM(width, width)
        self.dropout = nn.Dropout(dropout)
        self.head = nn.Linear(width, words)
        nn.init.xavier_uniform_(self.head.weight)
        nn.init.zeros_(self.head.bias)

    def forward(self, tokens: torch.Tensor, hidden: Hidden | None = None) -> tuple[torch.Tensor, Hidden]:
        """`tokens` has the shape (time, batch)."""
        output, hidden = self.lstm(self.embedding(tokens), hidden)
        return self.head(self.dropout(output)), hidden


@torch.no_grad()
def sample(model: LanguageModel, first: int, length: int, temperature: float) -> list[int]:
    model.eval()
    tokens, hidden = [first], None
    for _ in range(length):
        logits, hidden = model(torch.tensor([[tokens[-1]]]), hidden)
        tokens.append(torch.multinomial(torch.softmax(logits.squeeze() / temperature, dim=0), 1).item())
    return tokens


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--text", type=Path, help="a UTF-8 file to learn from, in place of made-up stories")
    parser.add_argument("--steps", type=int, default=400)
    parser.add_argument("--batch-size", type=int, default=16)
    parser.add_argument("--window", type=int, default=24, help="how many words a gradient flows back")
    parser.add_argument("--temperature", type=float, default=0.7)
    parser.add_argument("--log-every", type=int, default=50)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    random.seed(args.seed)
    torch.manual_seed(args.seed)

    words = (args.text.read_text(encoding="utf-8") if args.text else stories(2000)).split()
    if len(words) < 2 * args.batch_size:
        parser.error(f"the text has {len(words)} words, and needs at least {2 * args.batch_size}")
    vocabulary = sorted(set(words))
    index = {word: position for position, word in enumerate(vocabulary)}
    data = torch.tensor([index[word] for word in words], dtype=torch.long)
    # Each column is one long stretch of the text, so its hidden state carries over from window to window.
    columns = (
        data[: len(data) // args.batch_size * args.batch_size].view(args.batch_size, -1).t().contiguous()
    )

    model = LanguageModel(len(vocabulary))
    optimizer = torch.optim.Adam(model.parameters(), lr=0.02)
    criterion = nn.CrossEntropyLoss()
    starts = itertools.cycle(range(0, len(columns) - 1, args.window))
    hidden = None
    for step, start in zip(range(1, args.steps + 1), starts):
        window = columns[start : start + args.window + 1]
        hidden = None if start == 0 else tuple(state.detach() for state in hidden)
        logits, hidden = model(window[:-1], hidden)
        loss = criterion(logits.view(-1, len(vocabulary)), window[1:].reshape(-1))
        optimizer.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), max_norm=0.5)
        optimizer.step()
        if step % args.log_every == 0:
            print(f"step {step:4d}  loss {loss.item():.6g}  perplexity {math.exp(loss.item()):.2f}")

    print("samples:")
    text = " ".join(vocabulary[token] for token in sample(model, index[words[0]], 67, args.temperature))
    print(text.replace(" . ", " .\n"))


if __name__ == "__main__":
    main()

"""Train a variational autoencoder on pictures of rectangles, and draw new ones from its prior."""

import argparse

import torch
from torch import nn
from torch.nn import functional as F

SIZE = 10


def rectangles(count: int) -> torch.Tensor:
    """Flat black-and-white pictures. Four numbers, the edges, explain all the pixels of each."""
    starts = torch.randint(0, SIZE // 2, (2, count, 1))
    stops = torch.randint(SIZE // 2 + 1, SIZE + 1, (2, count, 1))
    rows, columns = (torch.arange(SIZE) >= starts) & (torch.arange(SIZE) < stops)
    return (rows[:, :, None] & columns[:, None, :]).float().view(count, -1)


class VAE(nn.Module):
    def __init__(self, latent: int, hidden: int = 128) -> None:
        super().__init__()
        self.encoder = nn.Sequential(nn.Linear(SIZE * SIZE, hidden), nn.ReLU(), nn.Linear(hidden, 2 * latent))
        self.decoder = nn.Sequential(
            nn.Linear(latent, hidden), nn.ReLU(), nn.Linear(hidden, SIZE * SIZE), nn.Sigmoid()
        )

    def forward(self, pictures: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        mean, log_variance = self.encoder(pictures).chunk(2, dim=1)
        # The noise is drawn apart from the mean and the spread, so gradients reach both.
        code = mean + torch.exp(log_variance / 2) * torch.randn_like(mean)
        return self.decoder(code), mean, log_variance


def negative_elbo(model: VAE, pictures: torch.Tensor) -> torch.Tensor:
    rebuilt, mean, log_variance = model(pictures)
    reconstruction = F.binary_cross_entropy(rebuilt, pictures, reduction="sum")
    divergence = torch.sum(mean.pow(2) + log_variance.exp() - log_variance - 1) / 2
    return (reconstruction + divergence) / pictures.size(0)


def show(pictures: torch.Tensor) -> None:
    for line in pictures.view(-1, SIZE, SIZE).transpose(0, 1):
        print("  ".join("".join("#" if pixel > 0.5 else "." for pixel in row) for row in line))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=2000)
    parser.add_argument("--latent", type=int, default=4)
    parser.add_argument("--log-every", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    torch.manual_seed(args.seed)

    model = VAE(args.latent)
    optimizer = torch.optim.Adam(model.parameters(), lr=3e-3)
    for step in range(1, args.steps + 1):
        loss = negative_elbo(model, rectangles(64))
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        if step % args.log_every == 0:
            print(f"step {step:4d}  loss {loss.item():.6g}")

    print("samples:")
    with torch.no_grad():
        show(model.decoder(torch.randn(6, args.latent)))


if __name__ == "__main__":
    main()

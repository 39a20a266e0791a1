"""Train a generative adversarial network to place points on a circle of radius 2."""

import argparse
import math

import torch
import torch.nn as nn

NOISE = 4
RADIUS = 2.0


def real_points(count: int) -> torch.Tensor:
    angle = 2 * math.pi * torch.rand(count)
    return RADIUS * torch.stack([angle.cos(), angle.sin()], dim=1) + 0.05 * torch.randn(count, 2)


def mlp(inputs: int, outputs: int, hidden: int = 64) -> nn.Sequential:
    return nn.Sequential(
        nn.Linear(inputs, hidden),
        nn.LeakyReLU(0.2, inplace=True),
        nn.Linear(hidden, hidden),
        nn.LeakyReLU(0.2, inplace=True),
        nn.Linear(hidden, outputs),
    )


def plot(points: torch.Tensor, rows: int = 15, columns: int = 30) -> None:
    """The square from -3 to 3, with a mark wherever a point fell."""
    cells = ((points + 3) / 6 * torch.tensor([columns, rows])).floor().long()
    marked = {(x, y) for x, y in cells.tolist()}
    for y in reversed(range(rows)):
        print("".join("#" if (x, y) in marked else "." for x in range(columns)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=2000)
    parser.add_argument("--batch-size", type=int, default=128)
    parser.add_argument("--log-every", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    torch.manual_seed(args.seed)

    generator, critic = mlp(NOISE, 2), mlp(2, 1)
    generator_optimizer = torch.optim.Adam(generator.parameters(), lr=5e-4, betas=(0.5, 0.999))
    critic_optimizer = torch.optim.Adam(critic.parameters(), lr=2e-3, betas=(0.5, 0.999))
    criterion = nn.BCEWithLogitsLoss()
    real, fake = torch.ones(args.batch_size, 1), torch.zeros(args.batch_size, 1)

    for step in range(1, args.steps + 1):
        forged = generator(torch.randn(args.batch_size, NOISE))

        # The critic learns to tell the two apart. detach() keeps its loss away from the generator.
        critic.zero_grad()
        critic_loss = criterion(critic(real_points(args.batch_size)), real)
        critic_loss += criterion(critic(forged.detach()), fake)
        critic_loss.backward()
        critic_optimizer.step()

        # The generator learns to have its points called real.
        generator.zero_grad()
        generator_loss = criterion(critic(forged), real)
        generator_loss.backward()
        generator_optimizer.step()

        if step % args.log_every == 0:
            print(
                f"step {step:4d}  critic loss {critic_loss.item():.6g}  "
                f"generator loss {generator_loss.item():.6g}"
            )

    with torch.no_grad():
        points = generator(torch.randn(300, NOISE))
    radii = points.norm(dim=1)
    print(f"radius {radii.mean():.2f} +- {radii.std():.2f}")
    print("samples:")
    plot(points)


if __name__ == "__main__":
    main()

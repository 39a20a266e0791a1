"""Solve the heat equation u_t = k u_xx with a physics-informed network.

A rod from x = 0 to 1 starts at the temperature sin(pi x), and its ends are held at 0. The network never sees
the solution: its loss is how far its own derivatives are from obeying the equation.
"""

import argparse

import torch
from torch import nn

CONDUCTIVITY = 0.2


class Temperature(nn.Module):
    def __init__(self, width: int = 32) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Linear(2, width), nn.Tanh(), nn.Linear(width, width), nn.Tanh(), nn.Linear(width, 1)
        )

    def forward(self, x: torch.Tensor, t: torch.Tensor) -> torch.Tensor:
        return self.layers(2 * torch.cat([x, t], dim=1) - 1)


def derivative(y: torch.Tensor, x: torch.Tensor) -> torch.Tensor:
    """dy/dx at each point. create_graph lets the result be differentiated in its turn."""
    return torch.autograd.grad(y, x, grad_outputs=torch.ones_like(y), create_graph=True)[0]


def physics_loss(model: Temperature, points: int) -> torch.Tensor:
    x = torch.rand(points, 1, requires_grad=True)
    t = torch.rand(points, 1, requires_grad=True)
    u = model(x, t)
    equation = derivative(u, t) - CONDUCTIVITY * derivative(derivative(u, x), x)

    x, t = x.detach(), t.detach()
    start = model(x, torch.zeros_like(t)) - torch.sin(torch.pi * x)
    ends = model(x.round(), t)
    return torch.mean(equation**2) + 10 * torch.mean(start**2) + 10 * torch.mean(ends**2)


@torch.no_grad()
def largest_error(model: Temperature) -> float:
    line = torch.linspace(0, 1, 21)
    x, t = (grid.reshape(-1, 1) for grid in torch.meshgrid(line, line, indexing="ij"))
    exact = torch.exp(-CONDUCTIVITY * torch.pi**2 * t) * torch.sin(torch.pi * x)
    return (model(x, t) - exact).abs().max().item()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=1000)
    parser.add_argument("--points", type=int, default=128)
    parser.add_argument("--log-every", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    torch.manual_seed(args.seed)

    model = Temperature()
    optimizer = torch.optim.Adam(model.parameters(), lr=0.01)
    scheduler = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, T_max=args.steps)
    for step in range(1, args.steps + 1):
        optimizer.zero_grad()
        loss = physics_loss(model, args.points)
        loss.backward()
        optimizer.step()
        scheduler.step()
        if step % args.log_every == 0:
            print(f"step {step:4d}  loss {loss.item():.6g}")
    print(f"largest error against the exact solution: {largest_error(model):.4f}")


if __name__ == "__main__":
    main()

"""Train one classifier on several processes, each with its own share of three interleaved spirals."""

import argparse

import torch
import torch.distributed as dist
import torch.nn as nn
import torch.nn.functional as F
from torch.nn.parallel import DistributedDataParallel as DDP
from torch.utils.data import DataLoader, TensorDataset
from torch.utils.data.distributed import DistributedSampler

ARMS = 3


def spirals(count: int, seed: int) -> TensorDataset:
    generator = torch.Generator().manual_seed(seed)
    labels = torch.arange(count) % ARMS
    radius = 0.2 + 2 * torch.rand(count, generator=generator)
    angle = 2 * torch.pi * labels / ARMS + 2 * radius + 0.2 * torch.randn(count, generator=generator)
    return TensorDataset(torch.stack([radius * angle.cos(), radius * angle.sin()], dim=1), labels)


def mean_over_ranks(value: torch.Tensor) -> float:
    total = value.detach().clone()
    dist.all_reduce(total, op=dist.ReduceOp.SUM)
    return total.item() / dist.get_world_size()


def train(args: argparse.Namespace) -> None:
    rank = dist.get_rank()
    data = spirals(1280, args.seed)  # the same on every rank: the sampler deals it out
    sampler = DistributedSampler(data, seed=args.seed)
    loader = DataLoader(data, batch_size=args.batch_size, sampler=sampler)

    torch.manual_seed(args.seed + rank)  # the ranks start apart, and DDP copies rank 0's weights to all
    model = DDP(nn.Sequential(nn.Linear(2, 64), nn.ReLU(), nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, ARMS)))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1, momentum=0.9)

    step = 0
    for epoch in range(args.epochs):
        sampler.set_epoch(epoch)
        for points, labels in loader:
            optimizer.zero_grad()
            loss = F.cross_entropy(model(points), labels)
            loss.backward()  # this also averages the gradients over the ranks
            optimizer.step()
            step += 1
            if step % args.log_every == 0:
                mean_loss = mean_over_ranks(loss)  # every rank must take part, though only one prints
                if rank == 0:
                    print(f"step {step:4d}  loss {mean_loss:.6g}")

    points, labels = spirals(500, args.seed + 1 + rank).tensors
    with torch.no_grad():
        accuracy = mean_over_ranks((model(points).argmax(dim=1) == labels).float().mean())
    if rank == 0:
        print(f"test accuracy {accuracy:.1%} on {dist.get_world_size()} ranks")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--epochs", type=int, default=10)
    parser.add_argument("--batch-size", type=int, default=32, help="for each rank")
    parser.add_argument("--log-every", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()

    dist.init_process_group("gloo")
    try:
        train(args)
    finally:
        dist.destroy_process_group()


if __name__ == "__main__":
    main()

"""Train a convolutional network to tell four shapes apart in noisy pictures."""

import argparse
from pathlib import Path

import torch
import torch.nn as nn
import torch.nn.functional as F
import torch.optim as optim
from torch.optim.lr_scheduler import StepLR
from torch.utils.data import DataLoader, Dataset, random_split

CLASSES = ("triangle", "ring", "square", "cross")
SIZE = 20


class Shapes(Dataset):
    """Each picture has one shape, of a random size and at a random place."""

    def __init__(self, count: int) -> None:
        self.labels = torch.randint(len(CLASSES), (count,))
        self.images = torch.stack([self.draw(CLASSES[label]) for label in self.labels])

    @staticmethod
    def draw(name: str) -> torch.Tensor:
        radius = torch.randint(4, 7, ()).item()
        top, left = torch.randint(radius, SIZE - radius, (2,)).tolist()
        y, x = torch.meshgrid(torch.arange(SIZE) - top, torch.arange(SIZE) - left, indexing="ij")
        distance = torch.sqrt(x**2 + y**2)
        square = (x.abs() < radius) & (y.abs() < radius)
        masks = {
            "triangle": square & (2 * x.abs() < y + radius),
            "ring": (distance < radius) & (distance > radius - 2),
            "square": square,
            "cross": square & ((x.abs() <= 1) | (y.abs() <= 1)),
        }
        return masks[name].float().unsqueeze(0) + 0.3 * torch.randn(1, SIZE, SIZE)

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, index: int) -> tuple[torch.Tensor, torch.Tensor]:
        return self.images[index], self.labels[index]


class ConvNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.features = nn.Sequential(
            nn.Conv2d(1, 8, kernel_size=3, padding=1, bias=False),
            nn.BatchNorm2d(8),
            nn.ReLU(inplace=True),
            nn.MaxPool2d(2),
            nn.Conv2d(8, 16, kernel_size=3, padding=1, bias=False),
            nn.BatchNorm2d(16),
            nn.ReLU(inplace=True),
            nn.MaxPool2d(2),
            nn.Conv2d(16, 32, kernel_size=3, padding=1),
            nn.ReLU(inplace=True),
            nn.AdaptiveAvgPool2d(1),
        )
        self.dropout = nn.Dropout(0.1)
        self.classifier = nn.Linear(32, len(CLASSES))

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        return self.classifier(self.dropout(torch.flatten(self.features(images), 1)))


def train(
    model: nn.Module, loader: DataLoader, optimizer: optim.Optimizer, epoch: int, args: argparse.Namespace
) -> None:
    model.train()
    for step, (images, labels) in enumerate(loader, start=(epoch - 1) * len(loader) + 1):
        images, labels = images.to(args.device), labels.to(args.device)
        optimizer.zero_grad()
        loss = F.cross_entropy(model(images), labels)
        loss.backward()
        optimizer.step()
        if step % args.log_every == 0:
            print(f"step {step:4d}  loss {loss.item():.6g}")


@torch.no_grad()
def accuracy(model: nn.Module, loader: DataLoader, device: torch.device) -> float:
    model.eval()
    correct = 0
    for images, labels in loader:
        correct += model(images.to(device)).argmax(dim=1).eq(labels.to(device)).sum().item()
    return correct / len(loader.dataset)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--epochs", type=int, default=6)
    parser.add_argument("--pictures", type=int, default=2000, help="a fifth are kept for testing")
    parser.add_argument("--batch-size", type=int, default=32)
    parser.add_argument("--lr", type=float, default=0.01)
    parser.add_argument("--checkpoint", type=Path, help="save here after each epoch; resume if it exists")
    parser.add_argument("--device", type=torch.device, default="cpu")
    parser.add_argument("--log-every", type=int, default=25)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    torch.manual_seed(args.seed)

    train_set, test_set = random_split(Shapes(args.pictures), [0.8, 0.2])
    train_loader = DataLoader(train_set, batch_size=args.batch_size, shuffle=True)
    test_loader = DataLoader(test_set, batch_size=200)
    model = ConvNet().to(args.device)
    optimizer = optim.Adam(model.parameters(), lr=args.lr)
    scheduler = StepLR(optimizer, step_size=2, gamma=0.5)

    finished = 0
    if args.checkpoint and args.checkpoint.exists():
        checkpoint = torch.load(args.checkpoint, map_location=args.device, weights_only=True)
        model.load_state_dict(checkpoint["model"])
        optimizer.load_state_dict(checkpoint["optimizer"])
        scheduler.load_state_dict(checkpoint["scheduler"])
        finished = checkpoint["epoch"]
        print(f"resuming after epoch {finished}")

    for epoch in range(finished + 1, args.epochs + 1):
        torch.manual_seed(args.seed + epoch)  # so that a resumed run shuffles as an unbroken one does
        train(model, train_loader, optimizer, epoch, args)
        scheduler.step()
        print(f"epoch {epoch}: test accuracy {accuracy(model, test_loader, args.device):.1%}")
        if args.checkpoint:
            checkpoint = {
                "epoch": epoch,
                "model": model.state_dict(),
                "optimizer": optimizer.state_dict(),
                "scheduler": scheduler.state_dict(),
            }
            torch.save(checkpoint, args.checkpoint)


if __name__ == "__main__":
    main()

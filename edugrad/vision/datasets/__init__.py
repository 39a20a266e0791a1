"""Data sets of images, in torchvision's folders and with its arguments."""

from edugrad.vision.datasets.cifar import CIFAR10, CIFAR100
from edugrad.vision.datasets.fakedata import FakeData
from edugrad.vision.datasets.folder import DatasetFolder, ImageFolder
from edugrad.vision.datasets.mnist import KMNIST, MNIST, FashionMNIST
from edugrad.vision.datasets.vision import VisionDataset

__all__ = [
    "CIFAR10", "CIFAR100", "KMNIST", "MNIST", "DatasetFolder", "FakeData", "FashionMNIST", "ImageFolder",
    "VisionDataset",
]  # fmt: skip

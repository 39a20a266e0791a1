"""The ResNets, with torchvision's module trees, first weights and published weights."""

from edugrad.vision.models.resnet import (
    ResNet,
    ResNet18_Weights,
    ResNet34_Weights,
    ResNet50_Weights,
    ResNet101_Weights,
    ResNet152_Weights,
    resnet18,
    resnet34,
    resnet50,
    resnet101,
    resnet152,
)
from edugrad.vision.models.weights import Weights, WeightsEnum

__all__ = [
    "ResNet", "ResNet18_Weights", "ResNet34_Weights", "ResNet50_Weights", "ResNet101_Weights",
    "ResNet152_Weights", "Weights", "WeightsEnum", "resnet18", "resnet34", "resnet50", "resnet101",
    "resnet152",
]  # fmt: skip

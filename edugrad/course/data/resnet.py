"""`edugrad.vision`'s ResNet-18, with blocks in which every module can take a backward hook.

torchvision's block calls one ReLU twice, in place. Here each ReLU is a module of its own, and none works in
place. The keys of the weights are the same.
"""

from __future__ import annotations

import os
from typing import Any

from edugrad import Tensor, load, nn
from edugrad._runtime import downloads
from edugrad.vision.models import ResNet, ResNet18_Weights

WEIGHTS_URL, WEIGHTS_SHA256 = ResNet18_Weights.TIMM_A1_IN1K.url, ResNet18_Weights.TIMM_A1_IN1K.value.sha256


class ResidualBlock(nn.Module):
    """Two convolutions work out a correction, which is added to the input."""

    def __init__(self, in_channels: int, out_channels: int, stride: int = 1) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(in_channels, out_channels, 3, stride, padding=1, bias=False)
        self.bn1 = nn.BatchNorm2d(out_channels)
        self.relu1 = nn.ReLU()
        self.conv2 = nn.Conv2d(out_channels, out_channels, 3, padding=1, bias=False)
        self.bn2 = nn.BatchNorm2d(out_channels)
        self.downsample: nn.Module | None = None
        if stride != 1 or in_channels != out_channels:  # the input must take the correction's shape
            projection = nn.Conv2d(in_channels, out_channels, 1, stride, bias=False)
            self.downsample = nn.Sequential(projection, nn.BatchNorm2d(out_channels))
        self.relu2 = nn.ReLU()

    def forward(self, input: Tensor) -> Tensor:
        hidden = self.relu1(self.bn1(self.conv1(input)))
        correction = self.bn2(self.conv2(hidden))
        shortcut = input if self.downsample is None else self.downsample(input)
        return self.relu2(correction + shortcut)


class ResNet18(ResNet):
    """A stem, four stages of two blocks, and a linear layer that scores ImageNet's 1,000 classes."""

    def __init__(self) -> None:
        super().__init__(ResidualBlock, [2, 2, 2, 2])
        self.relu.inplace = False

    def _make_layer(
        self, block: Any, planes: int, blocks: int, stride: int = 1, dilate: bool = False
    ) -> nn.Sequential:
        first, self.inplanes = block(self.inplanes, planes, stride), planes
        return nn.Sequential(first, *(block(planes, planes) for _ in range(blocks - 1)))

    def _draw_first_weights(self, zero_init_residual: bool) -> None:
        """Each layer keeps the weights that it drew for itself."""

    def forward(self, input: Tensor) -> Tensor:
        return super().forward(input)  # torchvision calls the argument `x`


def resnet18(weights: str | os.PathLike[str] | None = None) -> ResNet18:
    """ResNet-18 in training mode, like any new module: call `eval()` before classifying.

    With no `weights` it is untrained. "download" fetches those of timm/resnet18.a1_in1k (47 MB, once).
    Anything else is the path of a safetensors file.
    """
    model = ResNet18()
    if weights is not None:
        model.load_state_dict(load(_download() if weights == "download" else weights))
    return model


def _download() -> os.PathLike[str]:
    path = downloads.cache() / "resnet18.a1_in1k.safetensors"
    return downloads.fetch([WEIGHTS_URL], f"sha256:{WEIGHTS_SHA256}", path, "pass its path as `weights`")

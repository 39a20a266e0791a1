"""The network of He, Zhang, Ren and Sun, "Deep Residual Learning for Image Recognition" (2015).

The attributes have torchvision's names, which published weights use as keys. The layers are made in its
order too, because each draws its first weights from the one seeded stream.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from edugrad import Tensor, nn

Norm = Callable[[int], nn.Module]


def conv3x3(
    in_planes: int, out_planes: int, stride: int = 1, groups: int = 1, dilation: int = 1
) -> nn.Conv2d:
    """A 3 by 3 convolution with no bias, padded so that only a stride changes the size."""
    return nn.Conv2d(in_planes, out_planes, 3, stride, dilation, dilation, groups, bias=False)


def conv1x1(in_planes: int, out_planes: int, stride: int = 1) -> nn.Conv2d:
    """A convolution with no bias that only mixes the channels."""
    return nn.Conv2d(in_planes, out_planes, 1, stride, bias=False)


class BasicBlock(nn.Module):
    """Two convolutions work out a correction, which is added to the input. `planes` are channels."""

    expansion = 1  # the output has this many times `planes` channels

    def __init__(
        self,
        inplanes: int,
        planes: int,
        stride: int = 1,
        downsample: nn.Module | None = None,
        groups: int = 1,
        base_width: int = 64,
        dilation: int = 1,
        norm_layer: Norm | None = None,
    ) -> None:
        super().__init__()
        if (groups, base_width) != (1, 64):
            raise ValueError("BasicBlock only supports groups=1 and base_width=64")
        if dilation > 1:
            raise NotImplementedError("Dilation > 1 not supported in BasicBlock")
        norm = norm_layer or nn.BatchNorm2d
        self.conv1, self.bn1 = conv3x3(inplanes, planes, stride), norm(planes)
        self.relu = nn.ReLU(inplace=True)
        self.conv2, self.bn2 = conv3x3(planes, planes), norm(planes)
        self.downsample, self.stride = downsample, stride

    def forward(self, x: Tensor) -> Tensor:
        hidden = self.relu(self.bn1(self.conv1(x)))
        correction = self.bn2(self.conv2(hidden))
        shortcut = x if self.downsample is None else self.downsample(x)
        return self.relu(correction + shortcut)


class Bottleneck(nn.Module):
    """The deeper networks' block: narrow the channels, filter them, and widen them to four times `planes`."""

    expansion = 4

    def __init__(
        self,
        inplanes: int,
        planes: int,
        stride: int = 1,
        downsample: nn.Module | None = None,
        groups: int = 1,
        base_width: int = 64,
        dilation: int = 1,
        norm_layer: Norm | None = None,
    ) -> None:
        super().__init__()
        norm = norm_layer or nn.BatchNorm2d
        narrow, wide = planes * base_width // 64 * groups, planes * self.expansion
        self.conv1, self.bn1 = conv1x1(inplanes, narrow), norm(narrow)
        self.conv2, self.bn2 = conv3x3(narrow, narrow, stride, groups, dilation), norm(narrow)
        self.conv3, self.bn3 = conv1x1(narrow, wide), norm(wide)
        self.relu = nn.ReLU(inplace=True)
        self.downsample, self.stride = downsample, stride

    def forward(self, x: Tensor) -> Tensor:
        narrowed = self.relu(self.bn1(self.conv1(x)))
        filtered = self.relu(self.bn2(self.conv2(narrowed)))
        correction = self.bn3(self.conv3(filtered))
        shortcut = x if self.downsample is None else self.downsample(x)
        return self.relu(correction + shortcut)


class ResNet(nn.Module):
    """A stem, four stages with `layers` blocks in each, and a linear layer that scores the classes."""

    def __init__(
        self,
        block: Any,
        layers: Sequence[int],
        num_classes: int = 1000,
        zero_init_residual: bool = False,
        groups: int = 1,
        width_per_group: int = 64,
        replace_stride_with_dilation: Sequence[bool] | None = None,
        norm_layer: Norm | None = None,
    ) -> None:
        super().__init__()
        dilated = replace_stride_with_dilation or (False, False, False)
        if len(dilated) != 3:
            raise ValueError(
                f"replace_stride_with_dilation should be None or a 3-element tuple, got {dilated}"
            )
        self._norm_layer = norm_layer or nn.BatchNorm2d
        self.groups, self.base_width = groups, width_per_group
        self.inplanes, self.dilation = 64, 1  # of the next block to be made
        self.conv1, self.bn1 = nn.Conv2d(3, 64, 7, stride=2, padding=3, bias=False), self._norm_layer(64)
        self.relu = nn.ReLU(inplace=True)
        self.maxpool = nn.MaxPool2d(3, stride=2, padding=1)
        self.layer1 = self._make_layer(block, 64, layers[0])
        self.layer2 = self._make_layer(block, 128, layers[1], 2, dilated[0])
        self.layer3 = self._make_layer(block, 256, layers[2], 2, dilated[1])
        self.layer4 = self._make_layer(block, 512, layers[3], 2, dilated[2])
        self.avgpool = nn.AdaptiveAvgPool2d((1, 1))
        self.fc = nn.Linear(self.inplanes, num_classes)
        self._draw_first_weights(zero_init_residual)

    def _make_layer(
        self, block: Any, planes: int, blocks: int, stride: int = 1, dilate: bool = False
    ) -> nn.Sequential:
        """One stage. Only its first block changes the size and the channels."""
        outputs, step = planes * block.expansion, 1 if dilate else stride
        downsample = None
        if step != 1 or self.inplanes != outputs:  # the input must take the correction's shape
            downsample = nn.Sequential(conv1x1(self.inplanes, outputs, step), self._norm_layer(outputs))
        shared = {"groups": self.groups, "base_width": self.base_width, "norm_layer": self._norm_layer}
        first = block(self.inplanes, planes, step, downsample, dilation=self.dilation, **shared)
        self.inplanes, self.dilation = outputs, self.dilation * stride // step
        others = [block(outputs, planes, dilation=self.dilation, **shared) for _ in range(blocks - 1)]
        return nn.Sequential(first, *others)

    def _draw_first_weights(self, zero_init_residual: bool) -> None:
        for module in self.modules():
            if isinstance(module, nn.Conv2d):
                nn.init.kaiming_normal_(module.weight, mode="fan_out", nonlinearity="relu")
            elif zero_init_residual and isinstance(module, BasicBlock | Bottleneck):
                last: Any = module.bn3 if isinstance(module, Bottleneck) else module.bn2
                if last.weight is not None:
                    nn.init.zeros_(last.weight)  # so each block starts by adding nothing

    def _forward_impl(self, x: Tensor) -> Tensor:
        features = self.maxpool(self.relu(self.bn1(self.conv1(x))))
        for stage in (self.layer1, self.layer2, self.layer3, self.layer4):
            features = stage(features)
        return self.fc(self.avgpool(features).flatten(1))

    def forward(self, x: Tensor) -> Tensor:
        return self._forward_impl(x)  # subclasses written for torchvision override or call that name

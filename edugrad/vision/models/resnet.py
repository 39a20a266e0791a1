"""The five ResNets of the paper, and their weights."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from typing import Any

from edugrad.vision.models.residual import BasicBlock, Bottleneck, ResNet, conv1x1, conv3x3  # noqa: F401
from edugrad.vision.models.weights import WeightsEnum, on_imagenet

_PYTORCH = "https://download.pytorch.org/models/"


class ResNet18_Weights(WeightsEnum):
    """`IMAGENET1K_V1` is torchvision's file. `TIMM_A1_IN1K` is another training run, added by edugrad."""

    IMAGENET1K_V1 = DEFAULT = on_imagenet(f"{_PYTORCH}resnet18-f37072fd.pth", 11_689_512)
    TIMM_A1_IN1K = on_imagenet(
        "https://huggingface.co/timm/resnet18.a1_in1k/resolve/main/model.safetensors",
        11_689_512,
        sha256="80c49dee3da4822c009c5a7fe591e9223c5a2cfcf95a4067ca4dfb5a7b89c612",
    )


class ResNet34_Weights(WeightsEnum):
    """torchvision's weights for `resnet34`."""

    IMAGENET1K_V1 = DEFAULT = on_imagenet(f"{_PYTORCH}resnet34-b627a593.pth", 21_797_672)


class ResNet50_Weights(WeightsEnum):
    """torchvision's weights for `resnet50`. `DEFAULT` is version 2, and `pretrained=True` version 1."""

    IMAGENET1K_V1 = on_imagenet(f"{_PYTORCH}resnet50-0676ba61.pth", 25_557_032)
    IMAGENET1K_V2 = DEFAULT = on_imagenet(f"{_PYTORCH}resnet50-11ad3fa6.pth", 25_557_032, resize_size=232)


class ResNet101_Weights(WeightsEnum):
    """torchvision's weights for `resnet101`."""

    IMAGENET1K_V1 = on_imagenet(f"{_PYTORCH}resnet101-63fe2227.pth", 44_549_160)
    IMAGENET1K_V2 = DEFAULT = on_imagenet(f"{_PYTORCH}resnet101-cd907fc2.pth", 44_549_160, resize_size=232)


class ResNet152_Weights(WeightsEnum):
    """torchvision's weights for `resnet152`."""

    IMAGENET1K_V1 = on_imagenet(f"{_PYTORCH}resnet152-394f9c45.pth", 60_192_808)
    IMAGENET1K_V2 = DEFAULT = on_imagenet(f"{_PYTORCH}resnet152-f82ba261.pth", 60_192_808, resize_size=232)


def _builder(
    depth: int, block: type, layers: list[int], published: type[WeightsEnum]
) -> Callable[..., ResNet]:
    def build(weights: Any = None, progress: bool = True, **kwargs: Any) -> ResNet:
        if "pretrained" in kwargs:
            warnings.warn("The parameter 'pretrained' is deprecated: use 'weights' instead.", stacklevel=2)
            weights = kwargs.pop("pretrained") or weights
        if isinstance(weights, bool):
            weights = "IMAGENET1K_V1" if weights else None
        if (chosen := published.verify(weights)) is None:
            return ResNet(block, layers, **kwargs)
        if (classes := kwargs.get("num_classes", 1000)) != 1000:
            raise ValueError(
                f"The parameter 'num_classes' expected value 1000 but got {classes} instead.\n"
                "Load the weights first, and then replace the model's `fc`."
            )
        state = chosen.get_state_dict(progress)
        model = ResNet(block, layers, **kwargs)
        # The oldest files date from before BatchNorm counted its batches.
        counts = {
            name: count for name, count in model.named_buffers() if name.endswith("num_batches_tracked")
        }
        model.load_state_dict(counts | state)
        return model

    build.__name__ = build.__qualname__ = f"resnet{depth}"
    build.__doc__ = (
        f"ResNet-{depth}, untrained or with one of the `{published.__name__}`.\n\n"
        "Other keywords go to `ResNet`. It is in training mode, so call `eval()` before classifying."
    )
    return build


resnet18 = _builder(18, BasicBlock, [2, 2, 2, 2], ResNet18_Weights)
resnet34 = _builder(34, BasicBlock, [3, 4, 6, 3], ResNet34_Weights)
resnet50 = _builder(50, Bottleneck, [3, 4, 6, 3], ResNet50_Weights)
resnet101 = _builder(101, Bottleneck, [3, 4, 23, 3], ResNet101_Weights)
resnet152 = _builder(152, Bottleneck, [3, 8, 36, 3], ResNet152_Weights)

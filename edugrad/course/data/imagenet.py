"""What goes into a network that was trained on ImageNet, and what comes out."""

from __future__ import annotations

from edugrad import Tensor
from edugrad.vision.models.weights import CATEGORIES, MEAN, STD, ImageClassification

__all__ = ["CROP", "MEAN", "NAMES", "SHORT_SIDE", "STD", "imagenet_input", "top_classes"]
SHORT_SIDE, CROP = 256, 224
NAMES = dict(enumerate(CATEGORIES))


def imagenet_input(photo: Tensor) -> Tensor:
    """Resize, crop and normalise a (3, height, width) photo, from 0 to 1, to a (1, 3, 224, 224) batch."""
    if not isinstance(photo, Tensor):
        raise TypeError(f"imagenet_input takes a tensor, as course.photo returns, not {type(photo).__name__}")
    if photo.dim() != 3 or photo.shape[0] != 3 or not photo.is_floating_point():
        raise ValueError(
            "imagenet_input takes floats from 0 to 1 in the shape (3, height, width), "
            f"but got {photo.dtype} in the shape {tuple(photo.shape)}"
        )
    return ImageClassification(crop_size=CROP, resize_size=SHORT_SIDE)(photo.detach().cpu().float())[None]


def top_classes(logits: Tensor, k: int = 3) -> list[tuple[int, str, float]]:
    """One image's `k` likeliest classes, as (number, name, probability)."""
    if tuple(logits.shape) not in ((1000,), (1, 1000)):
        raise ValueError(
            f"top_classes takes one image's 1,000 logits, but got the shape {tuple(logits.shape)}"
        )
    probabilities, numbers = logits.detach().flatten().softmax(0).topk(k)
    return [
        (number, NAMES[number], probability)
        for number, probability in zip(numbers.tolist(), probabilities.tolist())
    ]

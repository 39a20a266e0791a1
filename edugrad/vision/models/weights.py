"""Published weights: where they are, where they are kept, and how their network's photos were prepared."""

from __future__ import annotations

import enum
import functools
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import edugrad
from edugrad import Tensor, nn
from edugrad._runtime import downloads
from edugrad.vision.transforms import functional as F

MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)  # of ImageNet's red, green and blue
CATEGORIES = Path(__file__).with_name("imagenet_classes.txt").read_text(encoding="utf-8").splitlines()


class ImageClassification(nn.Module):
    """Resize a PIL image or a tensor, crop its centre, and normalise it, as ImageNet's test photos are."""

    def __init__(
        self, *, crop_size: int = 224, resize_size: int = 256, antialias: bool | None = True
    ) -> None:
        super().__init__()
        self.crop_size, self.resize_size, self.mean, self.std = [crop_size], [resize_size], [*MEAN], [*STD]
        self.interpolation, self.antialias = F.InterpolationMode.BILINEAR, antialias

    def forward(self, img: Any) -> Tensor:
        resized = F.resize(img, self.resize_size, self.interpolation, antialias=self.antialias)
        centre = F.center_crop(resized, self.crop_size)
        pixels = centre if isinstance(centre, Tensor) else F.pil_to_tensor(centre)
        return F.normalize(F.convert_image_dtype(pixels), self.mean, self.std)

    def __repr__(self) -> str:
        names = ("crop_size", "resize_size", "mean", "std", "interpolation")
        return (
            f"{type(self).__name__}(\n"
            + "".join(f"    {name}={getattr(self, name)}\n" for name in names)
            + ")"
        )


@dataclass(eq=False)
class Weights:
    """One published file. With no `sha256` it is PyTorch's, whose name has the start of its checksum."""

    url: str
    transforms: Callable[..., nn.Module]
    meta: dict[str, Any]
    sha256: str | None = None


def on_imagenet(url: str, num_params: int, resize_size: int = 256, sha256: str | None = None) -> Weights:
    """Weights that score ImageNet's 1,000 classes."""
    meta = {"categories": CATEGORIES, "min_size": (1, 1), "num_params": num_params}
    return Weights(url, functools.partial(ImageClassification, resize_size=resize_size), meta, sha256)


class WeightsEnum(enum.Enum):
    """The published weights of one model."""

    @classmethod
    def verify(cls, obj: Any) -> Self | None:
        """The member that `obj` is or names. `None` stays `None`."""
        if obj is None or isinstance(obj, cls):
            return obj
        if not isinstance(obj, str):
            raise TypeError(
                f"Invalid Weight class provided; expected {cls.__name__} but received {type(obj).__name__}."
            )
        if (name := obj.removeprefix(f"{cls.__name__}.")) not in cls.__members__:
            raise KeyError(
                f"{name} is not among the {cls.__name__}: choose from {', '.join(cls.__members__)}"
            )
        return cls[name]

    @property
    def url(self) -> str:
        """Where the file is published."""
        return self.value.url

    @property
    def transforms(self) -> Callable[..., nn.Module]:
        """Call this for the transform that prepares a photo for these weights."""
        return self.value.transforms

    @property
    def meta(self) -> dict[str, Any]:
        """Facts about the weights. "categories" has the name of each class."""
        return self.value.meta

    def get_state_dict(self, progress: bool = True, check_hash: bool = True) -> dict[str, Tensor]:
        """The weights themselves, which are downloaded once. A download is always checked."""
        return edugrad.load(self._file(progress))

    def _file(self, progress: bool) -> Path:
        name = self.url.rpartition("/")[2]
        if self.value.sha256:
            repository = self.url.split("/")[-4]  # Hugging Face gives every model's file the same name
            path, digits = downloads.cache() / f"{repository}{Path(name).suffix}", self.value.sha256
        else:
            path, digits = _pytorchs_cache() / name, Path(name).stem.rpartition("-")[2]
            if path.is_file():  # the folder is shared with PyTorch, which trusts what it finds there
                return path
        return downloads.fetch([self.url], f"sha256:{digits}", path, f"save it as {path}", progress)

    def __repr__(self) -> str:
        return f"{type(self).__name__}.{self.name}"

    def __reduce_ex__(self, protocol: Any) -> Any:
        return getattr, (type(self), self.name)  # by name, since a value equals only itself


def _pytorchs_cache() -> Path:
    home = os.environ.get("TORCH_HOME") or Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "torch")
    return Path(home, "hub", "checkpoints").expanduser()

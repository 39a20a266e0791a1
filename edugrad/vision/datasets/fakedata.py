"""Images of noise, for trying a program without its data."""

from __future__ import annotations

from typing import Any

import edugrad
from edugrad.vision.datasets.vision import Change, VisionDataset
from edugrad.vision.transforms.functional import to_pil_image


class FakeData(VisionDataset):
    """Random PIL images with random labels. Sample `i` is always the same, whatever the seed."""

    def __init__(
        self,
        size: int = 1000,
        image_size: tuple[int, int, int] = (3, 224, 224),
        num_classes: int = 10,
        transform: Change = None,
        target_transform: Change = None,
        random_offset: int = 0,
    ) -> None:
        super().__init__(transform=transform, target_transform=target_transform)
        self.size, self.image_size = size, image_size
        self.num_classes, self.random_offset = num_classes, random_offset

    def __getitem__(self, index: int) -> tuple[Any, Any]:
        if index >= len(self):
            raise IndexError(f"{type(self).__name__} index out of range")
        stream = edugrad.Generator().manual_seed(index + self.random_offset)
        noise = edugrad.randn(*self.image_size, generator=stream)
        label = edugrad.randint(self.num_classes, (), generator=stream)
        image, target = self._transformed(to_pil_image(noise), label)
        return image, target.item() if edugrad.is_tensor(target) and target.numel() == 1 else target

    def __len__(self) -> int:
        return self.size

"""Objects that turn one image into another, for a data set to call on each sample that it reads."""

from edugrad.vision.transforms import functional, v2
from edugrad.vision.transforms.fixed import (
    CenterCrop,
    Compose,
    ConvertImageDtype,
    Grayscale,
    Lambda,
    Normalize,
    Pad,
    PILToTensor,
    Resize,
    ToPILImage,
    ToTensor,
)
from edugrad.vision.transforms.geometry import InterpolationMode
from edugrad.vision.transforms.random_geometry import (
    RandomAffine,
    RandomCrop,
    RandomHorizontalFlip,
    RandomResizedCrop,
    RandomRotation,
    RandomVerticalFlip,
)
from edugrad.vision.transforms.random_pixels import (
    ColorJitter,
    GaussianBlur,
    RandomApply,
    RandomChoice,
    RandomErasing,
    RandomGrayscale,
)

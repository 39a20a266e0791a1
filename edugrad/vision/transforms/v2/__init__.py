"""The second version of the transforms. Each takes a whole sample, and changes all of its images alike."""

from edugrad.vision.transforms.geometry import InterpolationMode
from edugrad.vision.transforms.v2 import functional
from edugrad.vision.transforms.v2.containers import Compose, RandomApply, RandomChoice
from edugrad.vision.transforms.v2.conversion import (
    ConvertImageDtype,
    Lambda,
    PILToTensor,
    ToDtype,
    ToImage,
    ToPILImage,
    ToPureTensor,
    ToTensor,
)
from edugrad.vision.transforms.v2.shared import (
    CenterCrop,
    ColorJitter,
    GaussianBlur,
    Grayscale,
    Normalize,
    Pad,
    RandomAffine,
    RandomCrop,
    RandomErasing,
    RandomGrayscale,
    RandomHorizontalFlip,
    RandomResizedCrop,
    RandomRotation,
    RandomVerticalFlip,
    Resize,
)
from edugrad.vision.transforms.v2.transform import Transform

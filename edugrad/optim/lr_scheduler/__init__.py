"""A scheduler does one thing: it rewrites `group["lr"]` in an optimizer. Start reading at `base.py`."""

# ruff: noqa: F401  (this file only gathers names)

from edugrad.optim.lr_scheduler.base import LRScheduler
from edugrad.optim.lr_scheduler.combined import ChainedScheduler, SequentialLR
from edugrad.optim.lr_scheduler.cycles import CosineAnnealingWarmRestarts, OneCycleLR
from edugrad.optim.lr_scheduler.formulas import (
    ConstantLR,
    CosineAnnealingLR,
    ExponentialLR,
    LambdaLR,
    LinearLR,
    MultiStepLR,
    StepLR,
)
from edugrad.optim.lr_scheduler.plateau import ReduceLROnPlateau
from edugrad.optim.optimizer import Optimizer

_LRScheduler = LRScheduler  # its name in older code

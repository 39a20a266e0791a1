"""Optimizers and learning-rate schedulers."""

from edugrad.optim import lr_scheduler
from edugrad.optim.adam import Adam, AdamW
from edugrad.optim.adaptive import Adadelta, RMSprop
from edugrad.optim.optimizer import Optimizer
from edugrad.optim.sgd import SGD

__all__ = ["SGD", "Adadelta", "Adam", "AdamW", "Optimizer", "RMSprop", "lr_scheduler"]

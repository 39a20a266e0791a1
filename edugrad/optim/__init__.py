"""Optimizers and learning-rate schedulers."""

from edugrad.optim import lr_scheduler
from edugrad.optim.adam import Adam, AdamW
from edugrad.optim.adaptive import Adadelta, Adagrad, Adamax, RMSprop
from edugrad.optim.lbfgs import LBFGS
from edugrad.optim.optimizer import Optimizer
from edugrad.optim.sgd import SGD

__all__ = [
    "LBFGS",
    "SGD",
    "Adadelta",
    "Adagrad",
    "Adam",
    "AdamW",
    "Adamax",
    "Optimizer",
    "RMSprop",
    "lr_scheduler",
]

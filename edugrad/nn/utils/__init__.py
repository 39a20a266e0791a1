"""Helpers for training."""

from edugrad.nn.utils import rnn
from edugrad.nn.utils.clip_grad import clip_grad_norm_, clip_grad_value_

__all__ = ["clip_grad_norm_", "clip_grad_value_", "rnn"]

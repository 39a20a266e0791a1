"""Questions about a real model, on PyTorch or edugrad. Each answer is a `viz.Picture`."""

from edugrad.diagnose.gradients import gradients
from edugrad.diagnose.loader import loader
from edugrad.diagnose.memory import MemoryReport, memory
from edugrad.diagnose.nan import nan

__all__ = ["MemoryReport", "gradients", "loader", "memory", "nan"]

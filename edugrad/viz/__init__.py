"""Pictures of the running framework. Each call returns a `Picture`, which displays itself in a notebook."""

from edugrad.viz.autograd.device_graph import device_graph
from edugrad.viz.autograd.fusion import fusion
from edugrad.viz.autograd.graph import graph
from edugrad.viz.autograd.static import static
from edugrad.viz.autograd.stepper import stepper
from edugrad.viz.draw.picture import Picture
from edugrad.viz.kernels.accesses import accesses
from edugrad.viz.kernels.roofline import roofline
from edugrad.viz.kernels.traffic import traffic
from edugrad.viz.modules.feature_maps import feature_maps
from edugrad.viz.modules.gradient_sizes import gradient_sizes
from edugrad.viz.modules.hook_order import hook_order
from edugrad.viz.modules.module_graph import module_graph
from edugrad.viz.modules.tree import tree
from edugrad.viz.modules.walk import walk
from edugrad.viz.parallel.batch import batch
from edugrad.viz.parallel.grid import grid
from edugrad.viz.parallel.queue import queue
from edugrad.viz.parallel.ranks import ranks
from edugrad.viz.parallel.ring import ring
from edugrad.viz.parallel.timeline import timeline
from edugrad.viz.plots.attention import attention
from edugrad.viz.plots.bars import bars
from edugrad.viz.plots.curves import curves
from edugrad.viz.plots.heat_maps import heat_maps
from edugrad.viz.plots.images import images
from edugrad.viz.tensors.bits import bits
from edugrad.viz.tensors.convolution import convolution
from edugrad.viz.tensors.memory import memory
from edugrad.viz.tensors.ranges import ranges
from edugrad.viz.tensors.route import route
from edugrad.viz.tensors.strides import strides

__all__ = [
    "Picture",
    "accesses",
    "attention",
    "bars",
    "batch",
    "bits",
    "convolution",
    "curves",
    "device_graph",
    "feature_maps",
    "fusion",
    "gradient_sizes",
    "graph",
    "grid",
    "heat_maps",
    "hook_order",
    "images",
    "memory",
    "module_graph",
    "queue",
    "ranges",
    "ranks",
    "ring",
    "roofline",
    "route",
    "static",
    "stepper",
    "strides",
    "timeline",
    "traffic",
    "tree",
    "walk",
]

"""Pictures of the running framework. Each call returns a `Picture`, which displays itself in a notebook."""

from edugrad.viz.attending import attention
from edugrad.viz.batches import batch
from edugrad.viz.charts import bars, curves
from edugrad.viz.exchanges import ranks, ring
from edugrad.viz.explorer import strides
from edugrad.viz.firing import hook_order
from edugrad.viz.folding import module_graph
from edugrad.viz.gallery import images
from edugrad.viz.graphs import graph
from edugrad.viz.grids import grid
from edugrad.viz.heat import heat_maps
from edugrad.viz.lanes import timeline
from edugrad.viz.picture import Picture
from edugrad.viz.placement import device_graph
from edugrad.viz.probes import feature_maps, gradient_sizes
from edugrad.viz.replay import stepper
from edugrad.viz.routes import route
from edugrad.viz.sharing import memory
from edugrad.viz.sliding import convolution
from edugrad.viz.traces import static
from edugrad.viz.trees import tree
from edugrad.viz.walks import walk

__all__ = [
    "Picture",
    "attention",
    "bars",
    "batch",
    "convolution",
    "curves",
    "device_graph",
    "feature_maps",
    "gradient_sizes",
    "graph",
    "grid",
    "heat_maps",
    "hook_order",
    "images",
    "memory",
    "module_graph",
    "ranks",
    "ring",
    "route",
    "static",
    "stepper",
    "strides",
    "timeline",
    "tree",
    "walk",
]

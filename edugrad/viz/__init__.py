"""Pictures of the running framework. Each call returns a `Picture`, which displays itself in a notebook."""

from edugrad.viz.charts import bars, curves
from edugrad.viz.explorer import strides
from edugrad.viz.folding import module_graph
from edugrad.viz.gallery import images
from edugrad.viz.graphs import graph
from edugrad.viz.picture import Picture
from edugrad.viz.replay import stepper
from edugrad.viz.routes import route
from edugrad.viz.sharing import memory
from edugrad.viz.sliding import convolution
from edugrad.viz.traces import static
from edugrad.viz.trees import tree
from edugrad.viz.walks import walk

__all__ = [
    "Picture",
    "bars",
    "convolution",
    "curves",
    "graph",
    "images",
    "memory",
    "module_graph",
    "route",
    "static",
    "stepper",
    "strides",
    "tree",
    "walk",
]

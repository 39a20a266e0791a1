"""Lazy layers, before their first call and after it."""

import copy
import pickle

import pytest

import edugrad
from edugrad import viz
from tests.helpers.devices import DEVICE
from tests.helpers.programs import assert_same_error, same_printout, table

MISTAKES = """
nn.LazyLinear(2).weight.shape => Can't access the shape of an uninitialized parameter
nn.LazyLinear(2).weight.numel() => Attempted to use an uninitialized parameter
x * nn.LazyLinear(2).weight => Attempted to use an uninitialized parameter
nn.LazyLinear(2).forward(x) => Attempted to use an uninitialized parameter
nn.LazyLinear(2).requires_grad_(False) => Attempted to use an uninitialized parameter
nn.init.xavier_uniform_(nn.LazyLinear(2).weight) => Attempted to use an uninitialized parameter
nn.LazyConv2d(2, 1)(x) => Expected 3D (unbatched) or 4D (batched) input to LazyConv2d
nn.LazyConv1d(3, 1, groups=3)(x) => in_channels must be divisible by groups
(m := nn.LazyLinear(2), m.load_state_dict(nn.Linear(4, 2).state_dict()), m(x)) => inferred from input: 3
"""


def small_net(nn):
    return nn.Sequential(
        nn.LazyConv2d(4, 3, padding=1),
        nn.LazyBatchNorm2d(),
        nn.LazyConvTranspose2d(2, 2, groups=2, bias=False),
        nn.Flatten(2),
        nn.LazyConv1d(2, 3),
        nn.Flatten(),
        nn.LazyBatchNorm1d(affine=False),
        nn.LazyLinear(2),
    )


@pytest.mark.parametrize("line", table(MISTAKES))
def test_mistake(line):
    assert_same_error(*line.split(" => "))


@same_printout
def test_an_optimizer_and_a_dtype_from_before_the_first_call_hold(torch, nn):
    net = small_net(nn).double()
    optimizer, before = torch.optim.SGD(net.parameters(), 0.1), repr((net, net.state_dict()))
    net.zero_grad()
    net(torch.randn(3, 1, 2, 2).double()).square().sum().backward()
    optimizer.step()
    return before, net, net.state_dict(), net[0].weight, [len(layer._forward_pre_hooks) for layer in net]


@same_printout
def test_an_initialiser_finds_the_layers_only_after_the_first_call(torch, nn, x):
    def initialise(module):
        if type(module) is nn.Linear:
            nn.init.xavier_uniform_(module.weight)

    shared = nn.LazyLinear(3)
    net = nn.Sequential(shared, nn.ReLU(), shared).apply(initialise)
    before = net[0].weight, isinstance(shared.weight, nn.Parameter)
    return repr(before), net.forward(x).data, net.apply(initialise)(x).data, net[2].weight is shared.weight


@same_printout
def test_a_checkpoint_gives_the_shapes(torch, nn):
    trained, fresh, x = small_net(nn), small_net(nn), torch.randn(3, 1, 2, 2)
    nothing_yet = fresh.load_state_dict(trained.state_dict()), fresh.load_state_dict({}, strict=False)
    trained(x)
    fresh.load_state_dict(trained.state_dict())
    return nothing_yet, repr(fresh), fresh.eval()(x).equal(trained.eval()(x)), fresh


@same_printout
def test_a_lazy_layer_of_your_own(torch, nn, x):
    class Gain(nn.modules.lazy.LazyModuleMixin, nn.Module):
        def __init__(self):
            super().__init__()
            self.gain = nn.parameter.UninitializedParameter()

        def initialize_parameters(self, x):
            self.gain.materialize(x.shape[-1:])
            nn.init.constant_(self.gain, 2)

        def forward(self, x):
            return x * self.gain

    layer = Gain()
    return layer.has_uninitialized_params(), layer(x=x), layer(x), layer, nn.parameter.is_lazy(layer.gain)


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda net: pickle.loads(pickle.dumps(net))])
def test_a_copy_on_a_device_learns_its_own_shapes(duplicate):
    net = small_net(edugrad.nn).to(DEVICE)
    twin = duplicate(net)
    for _ in range(2):
        twin(edugrad.ones(2, 3, 2, 2, device=DEVICE))
    assert net[0].has_uninitialized_params()
    assert twin[0].weight.shape == (4, 3, 3, 3)
    assert {str(each.device) for each in twin.state_dict().values()} == {str(net[0].weight.device)}


def test_a_layer_that_is_first_called_to_predict_can_train():
    layer = edugrad.nn.LazyLinear(1)
    with edugrad.inference_mode():
        layer(edugrad.ones(2))
    layer(edugrad.ones(2, requires_grad=True)).backward()
    assert layer.weight.grad.tolist() == [[1, 1]]


def test_a_picture_leaves_a_lazy_model_lazy():
    net = small_net(edugrad.nn)
    assert "weight (not made yet)" in viz.tree(net).text
    assert "output (3, 2)" in viz.tree(net, edugrad.ones(3, 1, 2, 2)).text
    net(edugrad.ones(3, 5, 2, 2))
    assert "weight (4, 5, 3, 3)" in viz.tree(net).text

"""Wherever PyTorch calls a method that people override, edugrad calls it, and nowhere else."""

import copy
import inspect
import itertools
import pickle
import re
from collections import OrderedDict

import pytest
import torch

import edugrad
from tests.helpers.libraries import LIBRARIES, on_both
from tests.helpers.programs import table
from tests.helpers.recorder import Recorder

pytestmark = pytest.mark.filterwarnings("ignore")


def classes_in(path, base):
    """The name of each class that both libraries have there, so that a new one is compared at once."""
    ours, theirs = (eval(f"lib.{path}", {"lib": lib}) for lib in (edugrad, torch))
    return [
        name
        for name, kind in vars(ours).items()
        if inspect.isclass(kind) and issubclass(kind, getattr(ours, base)) and hasattr(theirs, name)
    ]


def calls(lib, path, names, lines, skipped):
    """Run the lines with a recording subclass under each of those names."""
    recorder, place, their_place = Recorder(skipped), *(eval(f"lib.{path}", {"lib": x}) for x in (lib, torch))
    scope = {**vars(place), "torch": lib, "nn": lib.nn, "copy": copy, "OrderedDict": OrderedDict}
    scope |= {name: recorder.subclass(getattr(place, name), getattr(their_place, name)) for name in names}
    return recorder.run(lines, scope)


def assert_same_calls(path, names, lines, skipped=()):
    theirs, ours = (calls(lib, path, names, lines, skipped) for lib in LIBRARIES)
    assert any(theirs.values())
    differences = [
        f"{line}\n  edugrad: {' '.join(ours[line])}\n  PyTorch: {' '.join(theirs[line])}"
        for line in lines
        if ours[line] != theirs[line]
    ]
    assert not differences, "\n".join(differences)


# Modules

ACTIONS = """
model = Sequential(layer, Linear(2, 2))
repr(model)
state = model.state_dict()
model.load_state_dict(state)
model.load_state_dict({}, strict=False)
model.double()
model.float()
model.to("cpu")
model.cpu()
model.type(torch.float32)
model.eval()
model.train()
model.apply(id)
model.zero_grad()
model.requires_grad_(False)
list(model.parameters())
list(model.buffers())
list(model.modules())
list(model.children())
model.get_submodule("0")
model.get_parameter("1.bias")
copy.deepcopy(model)
layer.gain = nn.Parameter(torch.ones(1))
layer.register_buffer("count", torch.ones(1))
layer.count = torch.zeros(1)
layer.part = nn.ReLU()
layer.register_module("other", nn.ReLU())
del layer.gain
"""
# What to give for a required argument, by its name. Any other is 4.
ARGUMENTS = {
    "num_groups": "2",
    "kernel_size": "1",
    "padding": "1",
    "num_layers": "1",
    "dim": "0",
    "unflattened_size": "(2, 2)",
    "upscale_factor": "2",
    "downscale_factor": "2",
    "module": "Linear(4, 4)",
    "encoder_layer": "nn.TransformerEncoderLayer(4, 2, 4)",
    "decoder_layer": "nn.TransformerDecoderLayer(4, 2, 4)",
}
BUILT_BY_HAND = {
    "RNN": "RNN(4, 4)",
    "LSTM": "LSTM(4, 4)",
    "GRU": "GRU(4, 4)",
    "Sequential": "Sequential(nn.ReLU(), Linear(4, 4))",
    "ModuleList": "ModuleList([Linear(4, 4)])",
    "ModuleDict": "ModuleDict({'a': Linear(4, 4)})",
    "ParameterList": "ParameterList([torch.ones(1)])",
    "ParameterDict": "ParameterDict({'a': torch.ones(1)})",
    "Transformer": "Transformer(4, 2, 1, 1, 4)",
    "Upsample": "Upsample(4)",
    "UpsamplingNearest2d": "UpsamplingNearest2d(4)",
    "UpsamplingBilinear2d": "UpsamplingBilinear2d(4)",
    "Fold": "Fold(2, 1)",
}
# By a part of the class's name, the methods whose calls differ. docs/differences.md lists them.
DIFFERENT = {
    "^(RNN|LSTM|GRU)$": "flatten_parameters check_hidden_size "
    "get_expected_hidden_size get_expected_cell_size",
    "LazyBatchNorm": "register_buffer",
    "MultiheadAttention": "register_parameter",
}


def construction(name):
    if name in BUILT_BY_HAND:
        return BUILT_BY_HAND[name]
    parameters = inspect.signature(getattr(torch.nn, name)).parameters.values()
    required = [x.name for x in parameters if x.default is x.empty and x.kind is x.POSITIONAL_OR_KEYWORD]
    return f"{name}({', '.join(ARGUMENTS.get(each, '4') for each in required)})"


def a_call(source):
    """The first call that PyTorch's layer accepts, or none for one that has no `forward`."""
    floats = [f"torch.full({(4,) * dims}, 0.5)" for dims in (2, 3, 4, 5)]
    indices = "torch.ones(4, dtype=torch.long)"
    tries = [*([x] * n for n, x in itertools.product((1, 2, 3), floats)), [indices], [floats[0], indices]]
    tries.append([f"{indices}.view(2, 2)"])
    for line in (f"layer({', '.join(inputs)})" for inputs in tries):
        try:
            eval(
                line,
                {"torch": torch, "layer": eval(source, {**vars(torch.nn), "nn": torch.nn, "torch": torch})},
            )
        except Exception:
            continue
        return [line]
    assert source.startswith(("Module", "Parameter")), f"no input suits {source}"
    return []


@pytest.mark.parametrize("name", [name for name in classes_in("nn", "Module") if not name.endswith("Base")])
def test_modules(name):
    source = construction(name)
    lines = [f"layer = {source}", *a_call(source), *table(ACTIONS)]
    skipped = " ".join(methods for pattern, methods in DIFFERENT.items() if re.search(pattern, name))
    assert_same_calls("nn", {name, "Sequential", "Linear"}, lines, skipped.split())


LIST_ACTIONS = """
box.append(nn.ReLU())
box.extend([nn.ReLU()])
box += KIND
box + KIND
box.insert(1, nn.ReLU())
box[0]
box[1:]
box[0] = nn.ReLU()
del box[0]
box.pop(0)
list(box)
"""
CONTAINERS = {
    "Sequential": [
        "box = Sequential(nn.ReLU())",
        *table(LIST_ACTIONS.replace("KIND", "nn.Sequential(nn.ReLU())")),
        "box * 2",
    ],
    "ModuleList": [
        "box = ModuleList([nn.ReLU()])",
        *table(LIST_ACTIONS.replace("KIND", "nn.ModuleList([nn.ReLU()])")),
    ],
    "ModuleDict": [
        "box = ModuleDict()",
        "box['a'] = nn.ReLU()",
        "box.update({'b': nn.ReLU()})",
        "'a' in box",
        "box.pop('a')",
        "list(box.items())",
        "box.clear()",
    ],
    "ParameterList": [
        "box = ParameterList()",
        "box.append(torch.ones(1))",
        "box += [torch.ones(1)]",
        "box[0] = torch.ones(1)",
        "box[0]",
        "box[1:]",
        "list(box)",
    ],
}


@pytest.mark.parametrize("name", CONTAINERS)
def test_containers(name):
    assert_same_calls("nn", [name], CONTAINERS[name])


def test_data_parallel_calls_its_four_steps():
    def steps(lib):
        class Wrapper(lib.nn.DataParallel):
            def scatter(self, inputs, kwargs, device_ids):
                seen.append(("scatter", inputs, kwargs, device_ids))
                return [(1,), (2,)], [{}, {}]

            def replicate(self, module, device_ids):
                seen.append(("replicate", module is self.module, device_ids))
                return ["first", "second"]

            def parallel_apply(self, replicas, inputs, kwargs):
                seen.append(("parallel_apply", replicas, inputs, kwargs))
                return [3, 4]

            def gather(self, outputs, output_device):
                return outputs, output_device

        seen, wrapper = [], Wrapper(lib.nn.ReLU())
        # With all four replaced no device is touched, so PyTorch's can run on a machine that has none.
        wrapper.device_ids, wrapper.output_device = ["sim:0", "sim:1", "sim:2"], "home"
        return wrapper(0, flag=True), seen

    assert steps(edugrad) == steps(torch)


# What overrides are written for


@on_both
def test_a_module_that_hides_parameters_is_still_converted_saved_and_loaded(lib):
    class Frozen(lib.nn.Linear):
        def parameters(self):
            return iter([self.bias])

        def to(self, device):
            raise AssertionError("double() does not go through to()")

    model = lib.nn.Sequential(Frozen(1, 1).double())
    model.load_state_dict({key: value * 0 + 2 for key, value in model.state_dict().items()})
    assert (model[0].weight.dtype, model[0].weight.item()) == (lib.float64, 2)


@on_both
def test_an_older_signature_of_state_dict_passes_its_arguments_on(lib):
    class Old(lib.nn.Linear):
        def state_dict(self, destination=None, prefix="", keep_vars=False):
            return super().state_dict(destination, prefix, keep_vars)

    assert list(lib.nn.Sequential(Old(1, 1)).state_dict()) == ["0.weight", "0.bias"]


@on_both
def test_a_module_loads_an_older_version_of_itself(lib):
    class Renamed(lib.nn.Module):
        _version = 3

        def __init__(self):
            super().__init__()
            self.new = lib.nn.BatchNorm1d(1)

        def _load_from_state_dict(self, state_dict, prefix, local_metadata, *others):
            self.came_from = local_metadata.get("version")
            for key in list(state_dict):
                state_dict[key.replace("old", "new")] = state_dict.pop(key)
            super()._load_from_state_dict(state_dict, prefix, local_metadata, *others)

    model = lib.nn.Sequential(Renamed())
    model.load_state_dict(model.state_dict())
    assert model[0].came_from == 3
    old = {f"0.old.{name}": lib.full((1,), 5.0) for name in ("weight", "bias", "running_mean", "running_var")}
    model.load_state_dict(old)
    assert (model[0].came_from, model[0].new.bias.item()) == (None, 5)
    assert all("old" in key for key in old)
    wrong = {
        "0.old.weight": lib.ones(1),
        "0.old.gain": lib.ones(1),
        "0.spare": lib.ones(1),
        "1.x": lib.ones(1),
    }
    keys = model.load_state_dict(wrong, strict=False)
    assert keys.missing_keys == ["0.new.bias", "0.new.running_mean", "0.new.running_var"]
    assert keys.unexpected_keys == ["1.x", "0.spare", "0.new.gain"]
    with pytest.raises(RuntimeError, match="(?s)Missing key.*Unexpected key.*size mismatch for 0.new.weight"):
        model.load_state_dict(wrong | {"0.old.weight": lib.ones(2)})


@on_both
def test_extra_state_goes_through_a_file(lib, tmp_path):
    class Labelled(lib.nn.Identity):
        labels = None

        def get_extra_state(self):
            return {"labels": self.labels}

        def set_extra_state(self, state):
            self.labels = state["labels"]

    saved, loaded = lib.nn.Sequential(Labelled()), lib.nn.Sequential(Labelled())
    saved[0].labels = ["cat", "dog"]
    lib.save(saved.state_dict(), tmp_path / "model.pt")
    loaded.load_state_dict(lib.load(tmp_path / "model.pt"))
    assert loaded[0].labels == ["cat", "dog"]
    assert loaded.load_state_dict({}, strict=False).missing_keys == ["0._extra_state"]
    assert lib.nn.Sequential(lib.nn.ReLU()).load_state_dict(saved.state_dict(), False)[1] == [
        "0._extra_state"
    ]


@on_both
def test_a_batch_counter_is_missed_only_by_a_state_dict_that_should_have_it(lib, tmp_path):
    model = lib.nn.Sequential(lib.nn.BatchNorm1d(1))
    model(lib.randn(2, 1))
    state = model.state_dict()
    del state["0.num_batches_tracked"]
    lib.save(state, tmp_path / "model.pt")
    for given in (state, lib.load(tmp_path / "model.pt")):
        assert model.load_state_dict(given, strict=False).missing_keys == ["0.num_batches_tracked"]
    model.load_state_dict(dict(state))
    assert model[0].num_batches_tracked == 1


def test_a_failed_load_leaves_a_model_with_norm_layers_alone():
    model = edugrad.nn.Sequential(edugrad.nn.BatchNorm1d(1))
    with pytest.raises(RuntimeError, match="Missing key"):
        model.load_state_dict({"0.bias": edugrad.ones(1)})
    assert model[0].bias == 0


@on_both
def test_dropping_an_attribute_for_pickling_leaves_the_module_whole(lib, monkeypatch):
    def without_cache(self):
        state = lib.nn.Module.__getstate__(self)
        del state["cache"]
        return state

    monkeypatch.setattr(lib.nn.Tanh, "__getstate__", without_cache, raising=False)
    layer = lib.nn.Tanh()
    layer.cache = 1
    assert (hasattr(pickle.loads(pickle.dumps(layer)), "cache"), layer.cache) == (False, 1)


@on_both
def test_assigning_to_a_buffer_does_not_make_it_persistent(lib):
    layer = lib.nn.ReLU()
    layer.register_buffer("cache", lib.ones(1), persistent=False)
    layer.cache = lib.zeros(1)
    assert not layer.state_dict()


@on_both
def test_a_convolution_leaves_the_name_rank_to_its_subclass(lib):
    layer = lib.nn.Conv2d(1, 1, 1)
    printed = repr(layer)
    layer.rank = 4
    assert repr(layer) == printed


@on_both
@pytest.mark.parametrize("rule", ["backward", "vjp"])
def test_a_function_calls_the_methods_of_its_subclass(lib, rule):
    class Parent(lib.autograd.Function):
        forward = staticmethod(lambda x: x * 1)
        setup_context = staticmethod(lambda ctx, inputs, output: None)

    methods = {
        "forward": staticmethod(lambda x: x * 2),
        "setup_context": staticmethod(lambda ctx, inputs, output: setattr(ctx, "factor", 3)),
        rule: staticmethod(lambda ctx, grad: grad * ctx.factor),
    }
    x = lib.ones((), requires_grad=True)
    (y := type("Child", (Parent,), methods).apply(x)).backward()
    assert (y.item(), x.grad.item()) == (2, 3)


# Optimizers and schedulers

OPTIMIZER_ACTIONS = """
optimizer.zero_grad()
optimizer.step(lambda: (loss := weight.square().sum(), loss.backward())[0])
optimizer.load_state_dict(optimizer.state_dict())
repr(optimizer)
copy.deepcopy(optimizer)
torch.optim.lr_scheduler.StepLR(optimizer, 1).step()
"""


@pytest.mark.parametrize("name", [name for name in classes_in("optim", "Optimizer") if name != "Optimizer"])
def test_optimizers(name):
    lines = ["weight = torch.ones(2, requires_grad=True)", f"optimizer = {name}([weight])"]
    assert_same_calls("optim", [name], lines + table(OPTIMIZER_ACTIONS))


SCHEDULER_ARGUMENTS = {
    "optimizer": "optimizer",
    "lr_lambda": "lambda epoch: 0.5",
    "milestones": "[2]",
    "schedulers": "[ConstantLR(optimizer), StepLR(optimizer, 1)]",
}
SCHEDULERS = [name for name in classes_in("optim.lr_scheduler", "LRScheduler") if "LRScheduler" not in name]


@pytest.mark.parametrize("name", SCHEDULERS)
def test_schedulers(name):
    parameters = inspect.signature(getattr(torch.optim.lr_scheduler, name)).parameters.values()
    given = [
        SCHEDULER_ARGUMENTS.get(x.name, "9")
        for x in parameters
        if x.default is x.empty or x.name == "total_steps"
    ]
    step = "scheduler.step(1.0)" if name == "ReduceLROnPlateau" else "scheduler.step()"
    lines = [
        "optimizer = torch.optim.SGD([torch.ones(1, requires_grad=True)])",
        f"scheduler = {name}({', '.join(given)})",
        f"for _ in range(3): {step}",
        "scheduler.get_last_lr()",
        "scheduler.load_state_dict(scheduler.state_dict())",
    ]
    lines += [] if "schedulers" in [x.name for x in parameters] else ["scheduler.step(5)"]
    assert_same_calls("optim.lr_scheduler", SCHEDULERS, lines, skipped=["recursive_undo"])


# Data

LOADING = """
rows = TensorDataset(torch.arange(4))
list(DataLoader(rows, 2))
list(DataLoader(rows, None))
list(DataLoader(rows, 2, sampler=SequentialSampler(rows)))
list(DataLoader(rows, 2, sampler=RandomSampler(rows)))
list(DataLoader(rows, 2, sampler=SubsetRandomSampler([0, 1])))
list(DataLoader(rows, 2, sampler=WeightedRandomSampler([1, 2], 3)))
list(DataLoader(rows, 2, sampler=DistributedSampler(rows, 2, 0)))
list(DataLoader(rows, batch_sampler=BatchSampler(SequentialSampler(rows), 2, False)))
list(DataLoader(Subset(rows, [0, 1]), 2))
list(DataLoader(torch.utils.data.Subset(Subset(rows, [0, 1]), [0, 1]), 2))
list(DataLoader(ConcatDataset([rows, Subset(rows, [0])]), 2))
list(DataLoader(rows + rows, 4))
list(DataLoader(random_split(rows, [2, 2])[0], 2))
len(DataLoader(rows, 2))
"""


def test_data_sets_samplers_and_loaders():
    names = [*classes_in("utils.data", "Dataset"), *classes_in("utils.data", "Sampler"), "DataLoader"]
    assert_same_calls("utils.data", names, table(LOADING), skipped=["check_worker_number_rationality"])

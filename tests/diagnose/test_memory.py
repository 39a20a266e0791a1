"""A step's memory, against sums worked out by hand and against each library's own allocator."""

import gc
import inspect
import linecache
import weakref
from functools import partial

import numpy as np
import pytest
import torch
import torch.utils.checkpoint

import edugrad
import edugrad.utils.checkpoint
from edugrad import diagnose
from edugrad.modes import modes
from tests.helpers.libraries import on_both, state_of, words

WIDTH, BATCH, DEPTH = 32, 1024, 6
LAYER, RESULT = 4 * WIDTH * WIDTH, 4 * BATCH * WIDTH  # bytes


@pytest.fixture(autouse=True)
def small_heap():
    """Each call walks through all of Python's objects. Leave out those of pytest and of other tests."""
    gc.freeze()
    yield
    gc.unfreeze()


def training(lib, device="cpu", depth=DEPTH, call=lambda block, x: block(x), optimizer="Adam", **settings):
    """Blocks of a product and a tanh. Each saves one new tensor, its result."""
    lib.manual_seed(0)
    blocks = [lib.nn.Sequential(lib.nn.Linear(WIDTH, WIDTH, bias=False), lib.nn.Tanh()) for _ in range(depth)]
    model = lib.nn.Sequential(*blocks).to(device)
    optimizer = getattr(lib.optim, optimizer)(model.parameters(), lr=0.01, **settings)
    batch = lib.randn(BATCH, WIDTH).to(device).requires_grad_(False)

    def step():
        x = batch
        for block in model:
            x = call(block, x)
        loss = x.sum()
        del x
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()

    return model, step


def measured(step, **options):
    step()
    return diagnose.memory(step, **options)


def source(line):
    return linecache.getline(line.file, line.number).strip()


def checkpointed(lib, reentrant):
    def call(block, x):
        x = x if x.requires_grad else x.detach().requires_grad_()  # or the reentrant form records nothing
        return lib.utils.checkpoint.checkpoint(block, x, use_reentrant=reentrant)

    return call


@on_both
def test_the_kinds_are_the_sums_worked_out_by_hand(lib):
    report = measured(training(lib)[1])
    most = {kind: max(sizes) for kind, sizes in report.timeline.items()}
    assert most["weights"] == most["gradients"] == DEPTH * LAYER
    assert most["optimizer state"] == DEPTH * (2 * LAYER + 4)
    assert most["activations"] == DEPTH * RESULT
    # At the peak the last block's result has gone. The batch is there, and one gradient is making the next.
    assert report.at_peak["activations"] == (DEPTH - 1) * RESULT
    assert report.at_peak["the rest"] // RESULT == 3 + (lib is edugrad)  # its rule for tanh takes steps
    assert report.timeline["the rest"][0] == report.timeline["the rest"][-1] == RESULT  # the batch
    assert report.timeline["activations"][-1] == report.timeline["gradients"][-1] == 0
    assert report.peak == sum(report.at_peak.values()) == max(map(sum, zip(*report.timeline.values())))
    assert list(dict.fromkeys(report.phases)) == ["forward", "backward", "optimizer"]
    assert report.phases == sorted(report.phases, key=["forward", "backward", "optimizer"].index)
    assert (report.device, report.error) == ("cpu", None)
    assert report.lines[0].nbytes == (DEPTH - 1) * RESULT
    assert "block(x)" in source(report.lines[0])
    for text in (report.text, words(report)):
        assert "Activations are" in text
        assert "640.00 KiB" in text
        assert "checkpoint(block" in text.replace("\n", "")


def allocators_peak(lib, step):
    """How far an unwatched step rises above its start, by the library's own books."""
    if lib is edugrad:
        edugrad.cuda.reset_peak_memory_stats("sim")
        start = edugrad.cuda.memory_allocated("sim")
        step()
        return edugrad.cuda.max_memory_allocated("sim") - start
    with torch.profiler.profile(profile_memory=True) as profile:
        step()
    events = [each for each in profile.profiler.kineto_results.events() if each.name() == "[memory]"]
    return max(np.cumsum([each.nbytes() for each in sorted(events, key=lambda each: each.start_ns())]))


@on_both
@pytest.mark.filterwarnings("ignore:.*Profiler clears events")
@pytest.mark.parametrize("reentrant", [None, False, True])
def test_the_peak_is_the_allocators(lib, reentrant):
    options = {} if reentrant is None else {"call": checkpointed(lib, reentrant)}
    _, step = training(lib, "sim" if lib is edugrad else "cpu", **options)
    report = measured(step)
    rise = report.peak - sum(sizes[0] for sizes in report.timeline.values())
    if lib is torch and reentrant is not None:
        rise += DEPTH * torch.get_rng_state().nbytes  # each checkpoint's copy, which no operator sees
    # A kernel of edugrad's may need one more tensor's room while it runs.
    assert -0.01 * rise <= allocators_peak(lib, step) - rise <= 0.01 * rise + RESULT * (lib is edugrad)


@on_both
@pytest.mark.parametrize("reentrant", [False, True])
def test_what_a_checkpoint_keeps_and_makes_again_are_activations(lib, reentrant):
    def fourfold(block, x):
        return block(block(block(block(x))))

    call = checkpointed(lib, reentrant)
    plain = measured(training(lib, call=fourfold)[1])
    report = measured(training(lib, call=lambda block, x: call(lambda x: fourfold(block, x), x))[1])
    assert max(plain.timeline["activations"]) == 4 * DEPTH * RESULT
    at_the_turn = report.timeline["activations"][report.phases.index("backward") - 1]
    assert at_the_turn == (DEPTH - 1) * RESULT  # the first block's input is the batch
    assert max(report.timeline["activations"]) == (DEPTH - 1 + 4) * RESULT
    assert report.peak < plain.peak / 2
    assert "If you checkpoint already" in report.text
    both = report.beside(plain)
    for each in (plain, report):
        assert f"peak is {each.peak / 2**20:.2f} MiB" in both.text
        assert f"peak {each.peak / 2**20:.2f} MiB" in words(both)


@on_both
def test_views_tied_weights_and_shared_arrays_count_once(lib):
    first, second = lib.nn.Linear(64, 64, bias=False), lib.nn.Linear(64, 64, bias=False)
    second.weight = first.weight
    data = np.ones((100, 64), np.float32)
    x, again = lib.from_numpy(data), lib.from_numpy(data)

    def step():
        h = first(x[:50])
        views = [h.t(), h[1:], h.view(-1), h.detach(), again.t()]
        (second(views[1]).sum() + views[0].sum()).backward()

    report = diagnose.memory(step)
    assert max(report.timeline["weights"]) == max(report.timeline["gradients"]) == 4 * 64 * 64
    assert max(report.timeline["activations"]) == 4 * 50 * 64
    assert report.timeline["the rest"][0] == data.nbytes


@on_both
def test_a_model_counts_whole_and_another_does_not(lib):
    model = lib.nn.ModuleList([lib.nn.Linear(8, 8, bias=False).requires_grad_(False) for _ in range(3)])
    _bystander, other_step = training(lib)
    other_step()
    report = diagnose.memory(lambda: model[1](lib.ones(1, 8)))
    assert report.at_peak == dict.fromkeys(report.at_peak, 0) | {"weights": 3 * 256, "the rest": 64}


@on_both
def test_bare_tensors_and_an_update_by_hand(lib):
    w, x = lib.ones(100, 100, requires_grad=True), lib.ones(10, 100)

    def step():
        (x @ w).exp().sum().backward()
        with lib.no_grad():
            w.sub_(0.1 * w.grad)
        w.grad = None

    report = diagnose.memory(step)
    assert max(report.timeline["weights"]) == max(report.timeline["gradients"]) == 40_000
    assert report.phases[-1] == "optimizer"


@pytest.mark.parametrize("settings", [{"optimizer": "SGD", "foreach": True}, {"fused": True}])
def test_pytorchs_optimizers_over_lists_have_their_phase(settings):
    assert measured(training(torch, **settings)[1]).phases[-1] == "optimizer"


def test_the_meta_device_gives_the_same_sums():
    real, meta = (measured(training(torch, device, optimizer="SGD")[1]) for device in ("cpu", "meta"))
    assert meta.device == "meta"
    assert meta.at_peak == real.at_peak


@on_both
def test_the_first_step_says_that_it_made_the_state(lib):
    _, step = training(lib)
    assert "measure again" in diagnose.memory(step).text
    assert "measure again" not in diagnose.memory(step).text


@on_both
def test_sparse_data_and_a_lazy_layer(lib):
    x, layer = lib.eye(100).to_sparse(), lib.nn.LazyLinear(4, bias=False)
    report = diagnose.memory(lambda: layer(x @ lib.ones(100, 16)).sum().backward())
    assert report.timeline["the rest"][0] == 100 * (2 * 8 + 4)
    assert report.timeline["weights"][-1] == report.timeline["gradients"][-1] == 4 * 16 * 4


def test_sparse_gradients():
    table = torch.nn.Embedding(1000, 16, sparse=True)
    report = diagnose.memory(lambda: table(torch.tensor([1, 2, 3])).exp().sum().backward())
    assert report.timeline["gradients"][-1] == 3 * (8 + 4 * 16)


@on_both
def test_it_changes_no_result(lib):
    states = []
    for run in (lambda step: step(), diagnose.memory):
        dropped = checkpointed(lib, False)
        model, step = training(lib, call=lambda block, x, call=dropped: call(block, lib.nn.Dropout()(x)))
        run(step)
        run(step)
        tensors, *others = state_of(lib, model)
        states.append([[each[1:] for each in tensors], *others])
    assert states[0] == states[1]


@on_both
def test_a_write_to_a_saved_tensor_is_still_refused_and_nothing_stays_behind(lib):
    w = lib.ones(3, requires_grad=True)

    def step():
        w.exp().add_(1).sum().backward()

    with pytest.raises(RuntimeError, match="inplace operation"):
        diagnose.memory(step)
    assert modes.observers == ()
    assert torch.utils._python_dispatch._get_current_dispatch_mode() is None
    assert torch.autograd.is_multithreading_enabled()


@on_both
@pytest.mark.parametrize("runs_out", [False, True])
def test_it_keeps_nothing_alive(lib, runs_out):
    made = []

    def call(block, x):
        made.append(weakref.ref(y := block(x)))
        if runs_out and len(made) == 3:
            raise MemoryError
        return y

    model, step = training(lib, call=call)
    gc.disable()
    try:
        report = diagnose.memory(step)
        made.append(weakref.ref(model[0][0].weight))
        assert not any(each() is not None for each in made[:-1])
    finally:
        gc.enable()
    del model, step
    gc.collect()
    assert made[-1]() is None
    assert report.error == ("MemoryError" if runs_out else None)


def test_a_full_device_is_reported_and_can_be_used_again():
    _, step = training(edugrad, "sim:1", depth=40)
    ballast = edugrad.zeros(2 * BATCH, WIDTH * 2, device="sim:1")
    before = edugrad.cuda.memory_allocated("sim:1")
    edugrad.cuda.set_capacity(4 * 2**20, "sim:1")
    try:
        report = diagnose.memory(step)
    finally:
        edugrad.cuda.set_capacity(None, "sim:1")
    assert report.device == "sim:1"
    assert report.error.startswith("CUDA out of memory")
    assert report.text.startswith("The step ran out of memory in the forward phase")
    assert report.at_peak["weights"] == 40 * LAYER  # those that it never reached too
    assert 20 * RESULT <= report.at_peak["activations"] < 32 * RESULT
    assert "block(x)" in report.text.partition("The allocation that failed")[2]
    assert f"Delete the {ballast.numel() * 4 // 1024}.00 KiB" in report.text
    assert edugrad.cuda.memory_allocated("sim:1") <= before


@on_both
def test_a_full_host_is_reported(lib):
    w = lib.ones(1000, requires_grad=True)

    def step():
        return 2 * w.exp() + lib.zeros(2**60 // 4)

    report = diagnose.memory(step)
    assert "allocate" in report.error
    assert report.at_peak["activations"] // 1000 == 4
    assert "lib.zeros(2**60" in report.text.partition("The allocation that failed")[2]


@on_both
def test_a_logged_loss(lib):
    model, x, log = lib.nn.Sequential(lib.nn.Linear(WIDTH, WIDTH), lib.nn.Tanh()), lib.ones(BATCH, WIDTH), []

    def trains(keep):
        loss = model(x).mean()
        loss.backward()
        log.append(keep(loss))
        return loss

    def validates():
        log.append(model(x).mean())

    keeps = lib.Tensor.item, lib.Tensor.detach, lambda loss: loss
    texts = [measured(partial(trains, keep)).text for keep in keeps]
    assert ["A graph is kept alive" in text for text in texts] == [False, False, True]
    assert "backward() has freed what they saved" in texts[-1]
    validates()
    report = measured(validates)
    assert report.timeline["activations"][0] == 2 * RESULT
    assert report.timeline["activations"][-1] == 3 * RESULT
    assert "128.00 KiB of activations" in report.text
    assert "Earlier graphs hold 256.00 KiB" in report.text
    assert "log.append(model(x).mean())" in report.text.partition("A graph is kept alive")[2]


@on_both
def test_outputs_that_are_collected(lib):
    x, outputs = lib.ones(BATCH, WIDTH), []
    assert "leaves 128.00 KiB of results" in diagnose.memory(lambda: outputs.append(x * 2)).text


@on_both
def test_a_forward_pass_alone_is_sent_to_no_grad(lib):
    model, _ = training(lib)
    x = lib.ones(BATCH, WIDTH)
    assert "No backward pass ran" in diagnose.memory(lambda: model(x).sum().item()).text
    assert max(diagnose.memory(lib.no_grad()(lambda: model(x))).timeline["activations"]) == 0


@on_both
def test_attention_by_hand_is_sent_to_the_one_in_blocks(lib):
    q = lib.ones(1, 2, 256, 8, requires_grad=True)

    def by_hand():
        weights = (q @ q.transpose(-1, -2)).softmax(-1)
        (weights @ q).sum().backward()

    finding = diagnose.memory(by_hand).text.partition("Attention's tables")[2]
    assert "256 tokens" in finding
    assert "Where:   line " + str(inspect.getsourcelines(by_hand)[1] + 1) in finding
    in_blocks = diagnose.memory(
        lambda: lib.nn.functional.scaled_dot_product_attention(q, q, q).sum().backward()
    )
    assert "Attention's tables" not in in_blocks.text


@on_both
@pytest.mark.parametrize("is_late", [True, False])
def test_a_late_zero_grad(lib, is_late):
    layer, x = lib.nn.Linear(256, 256), lib.ones(256, 256)

    def step():
        if not is_late:
            layer.zero_grad()
        loss = layer(x).sum()
        lib.cat([x, x]).sum()  # it puts the peak in the forward pass
        layer.zero_grad()
        loss.backward()

    assert ("The last step's gradients" in measured(step).text) == is_late


@on_both
def test_a_large_model_on_a_small_batch_is_not_sent_to_accumulation(lib):
    layer = lib.nn.Sequential(*(lib.nn.Linear(64, 64) for _ in range(8)))
    optimizer = lib.optim.Adam(layer.parameters())
    report = measured(lambda: (layer(lib.ones(1, 64)).sum().backward(), optimizer.step()))
    assert "Weights, gradients and optimizer state are" in report.text
    assert "Accumulate" not in report.text


def test_each_device_has_its_own_sums():
    w = edugrad.ones(1000, requires_grad=True)

    def step():
        w.to("sim:2").exp().sum().backward()

    report = diagnose.memory(step)
    assert (report.device, report.at_peak["weights"]) == ("sim:2", 0)
    assert "on cpu. Choose one with device=" in report.text
    assert diagnose.memory(step, device=edugrad.device("cpu")).at_peak["weights"] == 4000
    with pytest.raises(ValueError, match="on cpu and sim:2 and not on cuda"):
        diagnose.memory(step, device="cuda")


def test_bad_input():
    with pytest.raises(TypeError, match="has to run the step itself, but got NoneType"):
        diagnose.memory(None)
    with pytest.raises(ValueError, match="ran no operator"):
        diagnose.memory(lambda: None)
    with pytest.raises(TypeError, match="another result"):
        diagnose.memory(lambda: edugrad.ones(1) + 1).beside(3)

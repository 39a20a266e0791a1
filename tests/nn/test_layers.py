"""With one seed, a layer prints, starts, computes and differentiates as PyTorch's does."""

import copy

import pytest
import torch

import edugrad
from tests.helpers.devices import DEVICE, use_the_cpus_masks
from tests.helpers.oracle import assert_same, assert_same_gradients, to_edugrad
from tests.helpers.programs import (
    assert_same_error,
    run,
    same_error,
    same_printout,
    table,
)

pytestmark = pytest.mark.filterwarnings("ignore")

LAYERS = """
nn.Linear(4, 3) @ 2, 5, 4
nn.Linear(4, 3, bias=False) @ 4
nn.Conv2d(4, 6, (3, 2), stride=(2, 1), padding=(1, 2), dilation=(1, 2), groups=2) @ 3, 4, 7, 6
nn.Conv2d(2, 3, 2, padding="same", bias=False) @ 2, 5, 4
nn.Conv2d(2, 3, 3, padding=1, padding_mode="reflect") @ 1, 2, 5, 4
nn.Conv2d(16, 2, 5) @ 9, 16, 36, 36
nn.Conv1d(2, 4, 3, stride=2, padding=2, padding_mode="circular") @ 3, 2, 8
nn.ConvTranspose2d(4, 2, 3, stride=2, padding=1, output_padding=1, groups=2) @ 2, 4, 3, 4
nn.ConvTranspose2d(2, 2, 2, dilation=3, output_padding=2) @ 1, 2, 3, 3
nn.MaxPool2d(3, 2, 1, ceil_mode=True) @ 2, 3, 8, 7
nn.Sequential(nn.ReLU(), nn.MaxPool2d(2), nn.ReLU(inplace=True)) @ 2, 3, 6, 6
nn.AvgPool2d(3, 2, 1, ceil_mode=True, count_include_pad=False) @ 2, 3, 8, 7
nn.AdaptiveAvgPool2d((3, None)) @ 2, 3, 7, 5
nn.BatchNorm1d(3) @ 5, 3
nn.BatchNorm1d(3, momentum=None, affine=False) @ 5, 3, 2
nn.BatchNorm2d(3, track_running_stats=False) @ 2, 3, 4, 2
nn.LayerNorm((3, 4), bias=False) @ 2, 3, 4
nn.LayerNorm(4) @ 4
nn.Sequential(nn.Dropout(0.3), nn.Dropout2d(inplace=True), nn.Flatten(), nn.Unflatten(1, (4, 6))) @ 5, 4, 3, 2
nn.Sequential(nn.Linear(4, 4), nn.LeakyReLU(0.1, True), nn.GELU(), nn.GELU("tanh"), nn.SiLU(True)) @ 2, 3, 4
nn.Sequential(nn.Identity(), nn.Tanh(), nn.Sigmoid(), nn.Softmax(0), nn.LogSoftmax(-1)) @ 3, 4
nn.Sequential(nn.PReLU(3), nn.ELU(0.5, True), nn.PReLU(), nn.Hardsigmoid(True), nn.Hardswish(True)) @ 2, 3, 4
nn.Sequential(nn.GroupNorm(2, 4, bias=False), nn.ReLU6(True), nn.RMSNorm((3, 2)), nn.Mish(True)) @ 2, 4, 3, 2
nn.InstanceNorm2d(3, momentum=0.3, affine=True, track_running_stats=True) @ 2, 3, 4, 2
nn.Sequential(nn.Upsample(scale_factor=1.7), nn.UpsamplingBilinear2d((3, 9))) @ 2, 3, 4, 5
nn.UpsamplingNearest2d(scale_factor=(2, 3)) @ 2, 3, 4, 5
nn.Sequential(nn.PixelShuffle(2), nn.ZeroPad2d((1, 0, -1, 2)), nn.PixelUnshuffle(3)) @ 2, 8, 4, 4
nn.Sequential(nn.Unfold((2, 3), 2, 1, (1, 2)), nn.Fold((5, 6), (2, 3), 2, 1, (1, 2))) @ 2, 3, 5, 6
"""


MISTAKES = """
nn.Linear(3, 2).register_buffer("weight", x) => attribute 'weight' already exists
nn.Linear(3, 2).register_buffer("a.b", x) => name can\\'t contain "."
nn.Linear(3, 2).to(torch.int64) => only accepts floating point
nn.Linear(3, 2).train("no") => training mode is expected to be boolean
nn.Linear(3, 2)([1, 2, 3]) => must be Tensor, not list
nn.Linear(4, 2)(x) => mat1 and mat2 shapes cannot be multiplied (2x3 and 4x2)
nn.MSELoss(x, x) => Boolean value of Tensor with more than one value is ambiguous
nn.Embedding(3, 2)(i) => index out of range in self
nn.Embedding(9, 2)(x) => to have one of the following scalar types: Long, Int
nn.Conv2d(1, 2, 1)(x) => Expected 3D (unbatched) or 4D (batched) input to conv2d
nn.Conv2d(1, 2, 1)(x[None].double()) => should be the same
nn.Conv2d(3, 4, 1, groups=2) => in_channels must be divisible by groups
nn.MaxPool2d(3)(x[None]) => Output size is too small
nn.BatchNorm1d(4)(x) => running_mean should contain 3 elements not 4
nn.LayerNorm(4)(x) => Given normalized_shape=[4]
F.one_hot(i, 3) => Class values must be smaller than num_classes
F.cross_entropy(x, i) => Expected floating point type for target with class probabilities
F.cross_entropy(x, T([0, 1]), v[:2]) => weight tensor should be defined either for all
F.mse_loss(x, x, reduction="avg") => is not a valid value for reduction
F.binary_cross_entropy(x / 5, i) => Found dtype Long but expected Float
torch.optim.SGD([], 0.1) => optimizer got an empty parameter list
torch.optim.SGD(w, 0.1) => should be an iterable of Tensors
torch.optim.SGD([w * 2], 0.1) => can't optimize a non-leaf Tensor
torch.optim.Adam([w], -1) => Invalid learning rate
F.interpolate(x[None]) => either size or scale_factor should be defined
F.interpolate(x[None], 2, 2) => only one of size or scale_factor
F.interpolate(x, (2, 2)) => must have the same number of spatial dimensions
F.interpolate(x, 2) => Only 3D, 4D and 5D input Tensors supported (got 2D)
F.interpolate(x[None], 2, mode="bilinear") => Got 3D input, but bilinear mode needs 4D input
F.interpolate(x[None], 2, align_corners=True) => align_corners option can only be set
F.interpolate(x[None], 2, antialias=True) => Anti-alias option is restricted
F.interpolate(x[None], scale_factor=0.1) => Input and output sizes should be greater than 0
F.interpolate(i[None], 2) => not implemented for 'Long'
F.pixel_shuffle(x[None], 2) => to be divisible by the square of upscale_factor
F.unfold(x[None], 3) => its components must be at least one
F.fold(x, 3, (1, 2)) => to match the calculated number of sliding blocks
F.elu(w * 1, -1, True).sum().backward() => negative slope which is not supported
F.elu(i) => not implemented for 'Long'
F.glu(x) => Halving dimension must be even
F.hardtanh(x, 1, 0) => cannot be greater than max_val
F.huber_loss(x, x, delta=0) => does not support non-positive values for delta
F.kl_div(x, i) => Integral inputs not supported
F.cosine_similarity(i, i) => expected common dtype to be floating point
nn.PReLU(2)(x) => Mismatch of parameter numbers and input channel size
nn.GroupNorm(2, 3) => must be divisible by num_groups
nn.GroupNorm(1, 2)(x) => Expected weight to be a vector of size equal to the number of channels
F.group_norm(x, 2) => to be divisible by num_groups
F.group_norm(x[:1], 3) => Expected more than 1 value per channel
nn.InstanceNorm2d(3)(x) => expected 3D or 4D input (got 2D input)
nn.InstanceNorm1d(3, affine=True)(x) => to match num_features (3), but got: 2
nn.InstanceNorm1d(3)(x[..., None]) => Expected more than 1 spatial element
nn.RMSNorm(2)(x) => Given normalized_shape=[2]
nn.CircularPad2d(1)(x) => expected 3D or 4D input (got 2D input)
nn.MaxPool1d(2)(v) => Expected 2D or 3D
nn.AdaptiveMaxPool2d(2)(x) => Expected 3D or 4D tensor
nn.ParameterDict()[0] => cannot be used as a key
nn.init.orthogonal_(v) => Only tensors with 2 or more dimensions
"""


@pytest.mark.parametrize("device", ["cpu", DEVICE])
@pytest.mark.parametrize("line", table(LAYERS))
def test_layer(line, device, monkeypatch):
    use_the_cpus_masks(device, monkeypatch)
    source, shape = line.split(" @ ")
    ours, theirs = run(edugrad, source).to(device), run(torch, source)
    assert repr(ours) == repr(theirs)
    assert_same(ours.state_dict(), theirs.state_dict(), rtol=1e-6, atol=1e-7)
    for training in (True, True, False):
        their_input = torch.randn([int(size) for size in shape.split(",")], requires_grad=True)
        our_input = to_edugrad(their_input, device)
        for lib in (edugrad, torch):
            lib.manual_seed(1)
        got, expected = ours.train(training)(our_input), theirs.train(training)(their_input)
        assert_same(got, expected)
        our_leaves, their_leaves = [our_input, *ours.parameters()], [their_input, *theirs.parameters()]
        assert_same_gradients(got, our_leaves, expected, their_leaves, rtol=1e-3, atol=1e-3)
        assert_same(ours.state_dict(), theirs.state_dict())


@pytest.mark.parametrize("line", table(MISTAKES))
def test_mistake(line):
    assert_same_error(*line.split(" => "))


def test_a_failed_load_changes_nothing():
    model = edugrad.nn.Linear(2, 3)
    before = model.weight.tolist()
    with pytest.raises(RuntimeError, match="size mismatch for bias"):
        model.load_state_dict({"weight": edugrad.zeros(3, 2), "bias": edugrad.zeros(4)})
    assert model.weight.tolist() == before


@same_printout
def test_sgd_keeps_no_state_and_a_sequential_repeats(torch, nn, w):
    o = torch.optim.SGD([w], 0.1)
    w.sum().backward()
    o.step()
    return len(o.state), len(nn.Sequential(nn.ReLU()) * 3)


@same_printout
def test_private_helpers_that_programs_use(torch, nn, x):
    return (
        nn.BatchNorm1d(1).type(torch.float64).state_dict(),
        nn.init._calculate_fan_in_and_fan_out(x),
        nn.modules.utils._pair(3),
    )


@same_printout
def test_an_embedding_renormalises_and_scales_by_frequency(torch, nn):
    module = nn.Embedding(4, 3, max_norm=1.0, norm_type=1.0, scale_grad_by_freq=True)
    y = module(torch.tensor([[2, 0, 2]]))
    y.sum().backward()
    return module, y.data, module.weight, module.weight.grad


@same_printout
def test_a_transposed_convolution_takes_an_output_size(nn, x):
    module = nn.ConvTranspose2d(1, 1, 3, 2, 1)
    return module(x[None], output_size=(4, 5)).data, module(x[None, None], [1, 1, 3, 6]).shape


@same_printout
def test_the_padding_row_of_an_embedding_gets_no_gradient(torch, nn):
    module = nn.Embedding(5, 3, padding_idx=-1)
    module(torch.tensor([[4, 0, 0]])).sum().backward()
    return module, module.weight, module.weight.grad


@same_printout
def test_containers_print_their_members(nn, x, v):
    return (
        nn.ParameterList([v, nn.Parameter(x)]),
        nn.ModuleList([nn.ReLU()] * 2 + [nn.Tanh()]),
        nn.ModuleDict(),
        nn.ModuleList(),
    )


@same_printout
def test_a_sequential_is_edited_like_a_list(nn):
    module = nn.Sequential(nn.ReLU(), nn.Tanh(), nn.Sigmoid())
    del module[0]
    module.insert(1, nn.GELU())
    return module + module[1:], module.pop(-1)


@same_printout
def test_parameters_are_removed_replaced_and_shared(nn, v):
    module = nn.Linear(3, 2)
    module.weight = None
    module.bias = nn.Parameter(v)
    module.extra = module.bias
    return list(module.state_dict()), list(module.named_parameters())


@same_printout
def test_gradients_after_double_and_deepcopy(nn, x):
    module = nn.Linear(3, 2)
    module(x).sum().backward()
    return module.double().weight.grad, copy.deepcopy(module).weight.grad, module.bias * 2


@same_printout
def test_zero_grad_can_keep_zeros_and_a_module_can_be_frozen(nn, x):
    module = nn.Linear(3, 2)
    module(x).sum().backward()
    module.zero_grad(False)
    return module.bias.grad, module.requires_grad_(False).bias


@same_printout
def test_apply_visits_children_first(nn):
    seen = []
    nn.Sequential(nn.Sequential(nn.ReLU()), nn.Tanh()).apply(
        lambda module: seen.append(type(module).__name__)
    )
    return seen


@same_printout
def test_node_names_of_linear_and_the_norms(nn, F, w, v):
    module = nn.Linear(3, 2)
    return (
        module(w),
        module(w[None]),
        module(w[0]),
        F.linear(w, module.weight),
        F.layer_norm(w, (3,)),
        F.batch_norm(w, v, v),
    )


@same_printout
def test_node_names_of_losses_gelu_and_dropout(torch, F, x, w):
    return (
        F.cross_entropy(w, torch.tensor([0, 2])),
        F.mse_loss(w, x),
        F.l1_loss(w, x),
        F.smooth_l1_loss(w, x),
        F.gelu(w),
        F.dropout(w),
    )


@same_printout
def test_node_names_of_binary_losses_and_leaky_relu(F, x, w, v):
    return (
        F.binary_cross_entropy(w.sigmoid(), x / 5),
        F.binary_cross_entropy_with_logits(w, x / 5, pos_weight=v),
        F.leaky_relu(w),
    )


@same_printout
def test_node_names_of_pooling(F, w):
    return (
        F.avg_pool2d(w[None], 2),
        F.max_pool2d(w[None, None], 2, return_indices=True),
        F.adaptive_avg_pool2d(w[None, None], 1),
    )


@same_printout
def test_cross_entropy_with_ignored_targets(torch, F, x, v):
    return F.cross_entropy(x, torch.tensor([0, -100]), v, label_smoothing=0.2).item(), F.cross_entropy(
        x, torch.tensor([-100, -100])
    )


@same_printout
def test_optimizers_print_their_settings(torch, w):
    return [
        kind([w], 0.1)
        for kind in (torch.optim.SGD, torch.optim.AdamW, torch.optim.RMSprop, torch.optim.Adadelta)
    ]


@same_printout
def test_xavier_and_kaiming_initialisers(torch, nn):
    return [
        f(torch.empty(4, 3, 2))
        for f in (nn.init.xavier_uniform_, nn.init.xavier_normal_, nn.init.kaiming_uniform_)
    ]


@same_printout
def test_kaiming_by_fan_out_and_the_gain_of_tanh(torch, nn):
    return nn.init.kaiming_normal_(
        torch.empty(4, 3, 2), mode="fan_out", nonlinearity="relu"
    ), nn.init.calculate_gain("tanh")


@same_printout
def test_truncated_normal_initialiser(torch, nn):
    return (
        nn.init.trunc_normal_(torch.empty(20), 0, 1, -1, 1),
        nn.init.trunc_normal_(torch.empty(5), 0, 1, 2, 3),
        torch.rand(1),
    )


@same_error("as parameter 'weight'")
def test_a_plain_tensor_in_place_of_a_parameter(nn, x):
    module = nn.Linear(3, 2)
    module.weight = x


@same_error("as child module '0'")
def test_a_number_in_place_of_a_child(nn):
    module = nn.Sequential(nn.ReLU())
    setattr(module, "0", 3)


@same_printout
def test_a_parameter_dict_is_edited_like_a_dict(nn, x, v):
    box = nn.ParameterDict({"b": x, "a": nn.Parameter(v), "c": 3})
    seen = [repr(box), list(box.state_dict()), box.popitem(), box.setdefault("d", v), box.get("e", 1)]
    box |= nn.ParameterDict([("z", v), ("y", v)])
    del box["a"]
    return seen, box.pop("b"), list(reversed(box)), len(box.copy()), "a" in box, list(box.named_parameters())


@same_printout
def test_orthogonal_and_identity_initialisers(torch, nn):
    weights = [nn.init.orthogonal_(torch.empty(shape), 2) for shape in [(3, 3), (5, 2), (2, 3, 2)]]
    return weights, nn.init.orthogonal_(nn.Linear(2, 3).weight), nn.init.eye_(nn.Linear(2, 3).weight)


@same_printout
def test_gradients_are_clipped_by_value(nn, w, u):
    (w * (w - 6)).sum().backward()
    return nn.utils.clip_grad_value_([w, u], 3), w.grad, u.grad


@same_printout
def test_the_rarer_losses_with_weights_zeros_and_batchmean(nn, F, x, w):
    target = F.normalize(x, 1)
    return (
        nn.KLDivLoss(reduction="batchmean")(w.log_softmax(1), target),
        F.huber_loss(x, target, delta=2, weight=x),
        nn.CosineSimilarity(0)(x, x[:1] * x),
        nn.PairwiseDistance(1)(x, target),
    )


@same_printout
def test_node_names_and_kinks_of_the_rarer_activations(torch, F):
    x = torch.tensor([-60.0, -3, 0, 3, 6, 100], requires_grad=True)
    outputs = [f(x) for f in (F.elu, F.relu6, F.hardswish, F.hardsigmoid, F.softplus, F.mish)]
    return [(y, torch.autograd.grad(y.sum(), x)) for y in outputs], F.interpolate(x[None, None], 2)


@pytest.mark.parametrize("device", ["cpu", DEVICE])
@pytest.mark.parametrize("dtype", [torch.float32, torch.uint8])
@pytest.mark.parametrize("mode", ["bilinear", "bicubic", "lanczos"])
def test_images_are_resized_as_pytorch_does_and_bytes_exactly(mode, dtype, device):
    images = torch.randint(256, (1, 3, 23, 17), generator=torch.Generator().manual_seed(0)).to(dtype)
    for antialias in (True, mode == "lanczos"):
        settings = {"size": (6, 40), "mode": mode, "antialias": antialias}
        got = edugrad.nn.functional.interpolate(to_edugrad(images, device), **settings)
        assert_same(got, torch.nn.functional.interpolate(images, **settings), atol=1e-2)

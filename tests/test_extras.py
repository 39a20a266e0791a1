"""The rarer names that public programs use, where PyTorch's own samples do not reach them."""

import pytest
import torch

import edugrad
from tests.helpers.printouts import assert_printed_alike
from tests.helpers.programs import assert_same_error, printed, run, same_printout, table

EXPRESSIONS = """
i.random_(5), v.random_(2, 9), x.t().random_(100), b.random_(to=2)
x.apply_(lambda a: a * a), x.t().resize_(2, 2), v.resize_(5)[:3], i[1].resize_as_(s)
torch.frombuffer(bytearray(b"abcd"), dtype=torch.uint8, offset=1, count=2)
torch.sin_(x), torch.clamp_(v, max=2), torch.zero_(i), torch.fill_(s, 3), x[torch.newaxis].shape
torch.spmm(x.to_sparse(), x.t()), torch.row_stack([v, v]), torch.swapdims(x, 0, 1), x.is_complex()
torch.isin(T([1, torch.nan, 3]), T([torch.nan, 3, 0])), torch.isin(2, i), torch.isin(i, 2, invert=True)
torch.searchsorted(v, T([torch.nan, 2, -torch.inf])), torch.bucketize(2, v, right=True)
tuple(torch.histogram(w, density=True, bins=3))[0].detach(), torch.histogram(s, 2).bin_edges
x + i.to_sparse(), torch.autograd.grad((w + x.to_sparse()).square().sum(), w)
torch.testing.assert_close(s.bfloat16(), s.bfloat16() * 1.01)
[torch.testing.assert_close(s.to(d), s.to(d) * (1 + torch.finfo(d).eps)) for d in [torch.half]]
torch.xpu.is_available(), torch.xpu.device_count(), torch.mps.device_count()
nn.GRU(3, 2, bidirectional=True)._flat_weights_names
nn.EmbeddingBag(6, 2), nn.EmbeddingBag(6, 2)(i).data, nn.EmbeddingBag(6, 2)(i[1], T([0, 0, 2])).data
nn.EmbeddingBag(6, 2, mode="sum")(i, per_sample_weights=x).data
(bag := nn.EmbeddingBag(6, 2, padding_idx=-5)), bag.weight.data, bag(T([1, 2, 3, 1]), T([0, 3])).data
torch.testing.assert_close({"a": [x, 1.0, None]}, {"a": (x + 1e-6, 1.0 + 1e-9, None)})
torch.testing.assert_close(x, i, check_dtype=False), torch.testing.assert_close(x, x + 1, rtol=0, atol=1)
torch.testing.assert_close(x / x, x / x, equal_nan=True), torch.testing.assert_close(np.ones(2), np.ones(2))
"""
MISTAKES = """
torch.testing.assert_close(x, x + 1e-4) => Tensor-likes are not close!
torch.testing.assert_close(x / x, x / x) => Tensor-likes are not close!
torch.testing.assert_close([i * 10**8], [i * 10**8 + 1]) => Tensor-likes are not equal!
torch.testing.assert_close(1.0, 1.000001) => Scalars are not close!
torch.testing.assert_close(x, i) => The values for attribute 'dtype' do not match
torch.testing.assert_close(x, v, msg=lambda text: "Mine: " + text) => Mine: The values for attribute 'shape'
torch.testing.assert_close({"a": x}, {"b": x}) => The keys of the mappings do not match
torch.testing.assert_close(s, 2.0) => No comparison pair was able to handle inputs of type
torch.testing.assert_close(x, x, rtol=1) => Both 'rtol' and 'atol' must be either specified or omitted
torch.sin_(w) => a leaf Variable that requires grad
w.resize_(6) => cannot resize variables that require grad
w.apply_(abs) => Can't call apply_() on Variable that requires grad
torch.tensordot(x, x, 1) => contracted dimensions need to match
torch.bucketize(v, x) => boundaries tensor must be 1 dimension
x + v.to_sparse() => expected 'self' and 'other' to have same size
x.tensor_split(0) => number of sections must be larger than 0
nn.EmbeddingBag(6, 2)(i[0], T([1])) => offsets[0] has to be 0
"""


@pytest.mark.parametrize("line", table(EXPRESSIONS))
def test_a_result_is_pytorchs(line):
    assert_printed_alike(printed(run(edugrad, line)), printed(run(torch, line)))


@pytest.mark.parametrize("line", table(MISTAKES))
def test_a_mistake_is_refused_as_in_pytorch(line):
    assert_same_error(*line.split(" => "))


@same_printout
def test_a_bag_shares_its_gradient_among_its_tokens(torch, nn):
    layer = nn.EmbeddingBag(4, 2)
    layer(torch.tensor([1, 1, 2, 0]), torch.tensor([0, 3])).square().sum().backward()
    return layer.weight.grad


@same_printout
def test_parameters_go_to_a_vector_and_back(nn):
    layer = nn.Linear(2, 2)
    doubled = nn.utils.parameters_to_vector(layer.parameters()) * 2
    nn.utils.vector_to_parameters(doubled, layer.parameters())
    return doubled, layer.weight, layer.bias


@same_printout
def test_the_older_profiler_counts_labelled_blocks(torch, x):
    with torch.autograd.profiler.profile(use_cuda=False) as profile:
        for _ in range(3):
            with torch.autograd.profiler.record_function("mine"):
                x.exp()
    return [row.count for row in profile.key_averages() if row.key == "mine"], "mine" in str(profile)

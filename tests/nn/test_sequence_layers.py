"""With one seed, recurrent layers and attention start, drop, compute and differentiate as PyTorch's do."""

import pytest
import torch

import edugrad
from tests.helpers.devices import DEVICE, use_the_cpus_masks
from tests.helpers.oracle import assert_same, assert_same_gradients, tensors_in, to_edugrad
from tests.helpers.programs import (
    assert_same_error,
    run,
    same_printout,
    table,
)

pytestmark = pytest.mark.filterwarnings("ignore")

# A layer or function, then its arguments. R makes a random tensor and M a mask that hides no whole row.
CALLS = """
nn.RNN(3, 4) @ R(5, 2, 3)
nn.RNN(3, 4, 2, "relu", False, True, 0.5, True) @ R(2, 5, 3), R(4, 2, 4)
nn.GRU(3, 4, 3, dropout=0.3, bidirectional=True) @ R(5, 3), R(6, 4)
nn.GRU(3, 4, bias=False, batch_first=True) @ R(2, 5, 3)
nn.LSTM(3, 4, 2, dropout=0.5, batch_first=True) @ R(2, 5, 3), (R(2, 2, 4), R(2, 2, 4))
nn.LSTM(3, 4, 3, dropout=0.2, bidirectional=True) @ R(5, 2, 3)
nn.LSTM(3, 4, 2, dropout=0.5, bidirectional=True, proj_size=2) @ R(5, 3), [R(4, 2), R(4, 4)]
nn.LSTM(3, 4) @ R(5, 0, 3)
nn.MultiheadAttention(6, 2, 0.4) @ R(4, 3, 6), R(5, 3, 6), R(5, 3, 6), M(3, 5), attn_mask=M(4, 5)
nn.MultiheadAttention(6, 3, 0.4, batch_first=True) @ *[R(2, 4, 6)] * 3, None, False, M(6, 4, 4)
nn.MultiheadAttention(6, 3, 0.4, False) @ *[R(4, 2, 6)] * 3, None, False, M(4, 4), is_causal=True
nn.MultiheadAttention(6, 3) @ *[R(4, 2, 6)] * 3, M(2, 4), False, M(4, 4), is_causal=True
nn.MultiheadAttention(4, 2, 0.2, True, True, True, 3, 5) @ R(4, 4), R(2, 3), R(2, 5), R(2), True, R(2, 4, 2), False
nn.MultiheadAttention(4, 2) @ *[R(3, 2, 4)] * 3, torch.tensor([[True] * 3, [False] * 3]), False
nn.MultiheadAttention(4, 2) @ *[R(3, 2, 4)] * 3, torch.tensor([[True] * 3, [False] * 3]), True
nn.RNNCell(3, 4, False, "relu") @ R(3), R(4)
nn.LSTMCell(3, 4) @ R(2, 3), (R(2, 4), R(2, 4))
nn.TransformerEncoderLayer(4, 2, 6, 0.3, "gelu", batch_first=True) @ R(2, 3, 4), M(3, 3), M(2, 3)
nn.TransformerDecoderLayer(4, 2, 6, 0.3, nn.ELU(), norm_first=True) @ R(3, 2, 4), R(5, 2, 4), M(3, 3), M(3, 5), M(2, 3)
nn.Transformer(4, 2, 2, 2, 6, 0.3) @ R(5, 2, 4), R(3, 2, 4), tgt_mask=torch.full((3, 3), -torch.inf).triu(1)
nn.Transformer(4, 2, 1, 1, 6, 0.3, batch_first=True, bias=False) @ R(2, 5, 4), R(2, 3, 4), src_key_padding_mask=M(2, 5)
F.scaled_dot_product_attention @ *[R(2, 5, 3, 4).transpose(1, 2) for _ in "qkv"], None, 0.3, True
F.scaled_dot_product_attention @ *[R(2, 5, 3, 4).transpose(1, 2) for _ in "qkv"], is_causal=True
F.scaled_dot_product_attention @ R(2, 4, 3, 5), R(2, 2, 6, 5), R(2, 2, 6, 5), R(3, 6), scale=-0.7, enable_gqa=True
F.scaled_dot_product_attention @ R(1, 2, 3, 5), R(1, 2, 4, 5), R(1, 2, 4, 5), M(3, 4), is_causal=True
F.scaled_dot_product_attention @ R(2, 5), R(3, 5), R(3, 4), torch.tensor([[False] * 3, [True, False, True]]), 0.2
F.scaled_dot_product_attention @ R(2, 3, 5), R(1, 0, 5), R(1, 0, 4)
"""  # noqa: E501


MISTAKES = """
nn.GRU(2, 3, proj_size=1) => proj_size argument is only supported for LSTM
nn.RNN(2, 3, nonlinearity="gelu") => Unknown nonlinearity 'gelu'
nn.LSTM(2, 3, dropout=True) => dropout should be a number in range [0, 1]
nn.LSTM(2, 3.0) => hidden_size should be of type int, got: float
nn.LSTM(2, 3, 0) => num_layers must be greater than zero
nn.LSTM(2, 3, proj_size=3) => proj_size has to be smaller than hidden_size
nn.LSTM(3, 2)(v) => LSTM: Expected input to be 2D or 3D, got 1D
nn.LSTM(2, 2)(x) => input.size(-1) must be equal to input_size. Expected 2, got 3
nn.GRU(3, 2)(i) => does not match weight dtype
nn.GRU(3, 2)(e) => Expected sequence length to be larger than 0
nn.GRU(3, 3)(x[None], x) => For batched 3-D input, hx should also be 3-D
nn.GRU(3, 3, batch_first=True)(x[None], x[None]) => Expected hidden size (1, 1, 3), got [1, 2, 3]
nn.LSTM(3, 3)(x[None], (x[None], x[:, None])) => Expected hidden[1] size (1, 2, 3), got [2, 1, 3]
nn.GRUCell(2, 3)(x) => input has inconsistent input_size: got 3 expected 2
nn.GRUCell(3, 3)(x[None]) => GRUCell: Expected input to be 1D or 2D, got 3D
nn.RNNCell(3, 3)(x, x[:1]) => Input batch size 2 doesn't match hidden0 batch size 1
nn.LSTMCell(3, 3)(x, (x, x[:, :2])) => hidden1 has inconsistent hidden_size
nn.TransformerEncoderLayer(4, 2, activation="tanh") => activation should be relu/gelu, not tanh
nn.Transformer(3, 1, 1, 1, 2)(x[None], x[:, None]) => the batch number of src and tgt must be equal
nn.Transformer(2, 1, 1, 1, 2)(x, x) => the feature number of src and tgt must be equal to d_model
nn.MultiheadAttention(4, 3) => embed_dim must be divisible by num_heads
nn.MultiheadAttention(4, 2)(x, x, x) => was expecting embedding dimension of 4
nn.MultiheadAttention(3, 1)(x, x, x[:1]) => does not match value shape
nn.MultiheadAttention(3, 1)(x, x, x, is_causal=True) => Need attn_mask if specifying the is_causal hint
nn.MultiheadAttention(3, 1)(x, x, x, attn_mask=x) => The shape of the 2D attn_mask is
nn.MultiheadAttention(3, 1)(x, x, x, attn_mask=i[:, :2]) => only bool and floating types of attn_mask
nn.MultiheadAttention(3, 1)(x, x, x, b) => Expected key_padd
F.scaled_dot_product_attention(x, x, x, x[:, :2], is_causal=True) => Explicit attn_mask should not be set
F.scaled_dot_product_attention(x, x, x, i[:, :2]) => Expected attn_mask dtype to be bool or float
F.scaled_dot_product_attention(x, x, x, torch.ones(3, 2, 2)) => doesn't match the broadcast shape
F.scaled_dot_product_attention(x, x, x.double()) => Expected query, key, and value to have the same dtype
"""


def arguments(source):
    def mask(*shape):
        return (torch.rand(shape) < 0.4).index_fill(-1, torch.tensor(0), False)

    scope = {"R": lambda *shape: torch.randn(shape, requires_grad=True), "M": mask, "torch": torch}
    return eval(f"(lambda *args, **kwargs: (args, kwargs))({source})", scope)


@pytest.mark.parametrize("device", ["cpu", DEVICE])
@pytest.mark.parametrize("line", table(CALLS))
def test_call(line, device, monkeypatch):
    use_the_cpus_masks(device, monkeypatch)
    source, given = line.split(" @ ")
    ours, theirs = run(edugrad, source), run(torch, source)
    is_layer = isinstance(theirs, torch.nn.Module)
    if is_layer:
        assert repr(ours) == repr(theirs)
        assert_same(ours.to(device).state_dict(), theirs.state_dict(), rtol=1e-6, atol=1e-7)
    for training in (True, False):
        their_args = arguments(given)
        results = []
        for lib, called, (args, kwargs) in (
            (edugrad, ours, to_edugrad(their_args, device, shared={})),
            (torch, theirs, their_args),
        ):
            parameters = list(called.train(training).parameters()) if is_layer else []
            lib.manual_seed(1)
            results.append((called(*args, **kwargs), [args, kwargs, parameters], lib.rand(1)))
        (got, our_leaves, our_next), (expected, their_leaves, their_next) = results
        assert_same((got, our_next), (expected, their_next))
        if 1 not in (first := tensors_in(expected)[0]).shape and first.numel():
            assert tensors_in(got)[0].stride() == first.stride()
        assert_same_gradients(got, our_leaves, expected, their_leaves, rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize("line", table(MISTAKES))
def test_mistake(line):
    assert_same_error(*line.split(" => "))


def test_an_lstm_says_that_its_state_is_a_pair():
    with pytest.raises(TypeError, match=r"pair of tensors \(h, c\), but got Tensor"):
        run(edugrad, "nn.LSTM(3, 3)(x, x)")


def test_dropout_with_one_layer_warns():
    with pytest.warns(UserWarning, match="after all but last recurrent layer"):
        edugrad.nn.GRU(2, 3, dropout=0.5)


@same_printout
def test_the_weights_of_a_projected_bidirectional_lstm(nn):
    module = nn.LSTM(2, 3, 2, bidirectional=True, proj_size=1)
    module.flatten_parameters()
    return module.all_weights, module.mode


@same_printout
def test_a_gru_resets_its_parameters(nn, x):
    module = nn.GRU(3, 2)
    module.reset_parameters()
    return module.all_weights, module.dropout, isinstance(module, nn.RNNBase), module(x)[0].grad_fn is None


@same_printout
def test_an_rnn_uses_a_weight_that_was_replaced(torch, nn, x):
    module = nn.RNN(3, 2, dtype=torch.float64)
    module.weight_hh_l0 = nn.Parameter(torch.eye(2).double())
    return module(x.double())[1].data


@same_printout
def test_dropout_after_batch_first_attention(torch, nn, F):
    module = nn.MultiheadAttention(3, 1, batch_first=True)
    return F.dropout(module(*[torch.randn(2, 4, 3)] * 3)[0]).data


@same_printout
def test_dropout_after_a_batch_first_lstm(torch, nn, F):
    module = nn.LSTM(3, 2, batch_first=True)
    return F.dropout(module(torch.randn(2, 4, 3))[0]).data


@same_printout
def test_an_encoder_that_only_predicts_has_zeros_for_padding_at_the_end(torch, nn):
    layer = nn.TransformerEncoderLayer(4, 2, 6, batch_first=True)
    encoder, x = nn.TransformerEncoder(layer, 2).eval(), torch.randn(2, 3, 4)
    at_end = torch.tensor([[False, False, True], [False, True, True]])
    with torch.no_grad():
        quick = [encoder(x, src_key_padding_mask=mask) for mask in (at_end, at_end.flip(1))]
    return quick, encoder(x, src_key_padding_mask=at_end).data


@same_printout
def test_the_blocks_of_a_subclass_run_except_in_the_fused_kernel(torch, nn):
    seen = []

    class Layer(nn.TransformerEncoderLayer):
        def _sa_block(self, x, attn_mask, key_padding_mask, is_causal=False):
            seen.append((attn_mask, is_causal))
            return super()._sa_block(x, attn_mask, key_padding_mask, is_causal)

    encoder, x = nn.TransformerEncoder(Layer(4, 2, 6, batch_first=True), 1), torch.randn(1, 2, 4)
    encoder(x, torch.ones(2, 2).triu(1).bool())
    encoder.eval()(x)
    with torch.no_grad():
        encoder(x)
        seen.append("with a hook")
        encoder.layers[0].linear1.register_forward_hook(lambda *args: None)
        encoder(x)
    return seen

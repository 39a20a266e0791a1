"""Packed sequences are laid out as PyTorch's are, and recurrent layers treat them alike."""

import pytest
import torch

import edugrad
from tests.helpers.devices import DEVICE, use_the_cpus_masks
from tests.helpers.oracle import assert_same, assert_same_gradients, to_edugrad
from tests.helpers.programs import assert_same_error, run, same_printout, table

# A layer, and then the shapes of its first state.
LAYERS = """
nn.RNN(3, 4, 2, bidirectional=True) @ (4, 5, 4),
nn.GRU(3, 4, 2, batch_first=True, dropout=0.4) @ ()
nn.GRU(3, 4, bias=False, batch_first=True, bidirectional=True) @ (2, 5, 4),
nn.LSTM(3, 4, 3, dropout=0.3, bidirectional=True) @ ()
nn.LSTM(3, 4, 2, bidirectional=True, proj_size=2) @ (4, 5, 2), (4, 5, 4)
"""
MISTAKES = """
pack_padded_sequence(x, [1, 2, 2]) => must be sorted in decreasing order
pack_padded_sequence(x, [2, 1]) => Expected `len(lengths)` to be equal to batch_size
pack_padded_sequence(x, [2, 1, 0]) => Length of all samples has to be greater than 0
pack_padded_sequence(x, i) => 'lengths' argument should be a 1D CPU int64 tensor
pack_padded_sequence(e, [1, 1, 1]) => Cannot pack empty tensors
pad_packed_sequence(nn.utils.rnn.pack_sequence([v]), total_length=2) => Expected total_length to be at least
"""


@pytest.mark.parametrize("device", ["cpu", DEVICE])
@pytest.mark.parametrize("lengths", [[4, 4, 2, 1, 1], [2, 4, 1, 3, 2]])
@pytest.mark.parametrize("line", table(LAYERS))
def test_a_packed_batch_goes_through_a_recurrent_layer(line, lengths, device, monkeypatch):
    use_the_cpus_masks(device, monkeypatch)
    source, shapes = line.split(" @ ")
    given = [torch.randn(shape, requires_grad=True) for shape in [(5, 5, 3), *eval(shapes)]]
    results = []
    for lib, (x, *state), where in ((edugrad, to_edugrad(given, device), device), (torch, given, "cpu")):
        layer, rnn = run(lib, source).to(where), lib.nn.utils.rnn
        packed = rnn.pack_padded_sequence(x, lengths, layer.batch_first, enforce_sorted=lengths[0] == 4)
        output, last = layer(packed, *([tuple(state)] if len(state) == 2 else state))
        padded = rnn.pad_packed_sequence(output, layer.batch_first, -1, total_length=6)
        assert output.batch_sizes.is_cpu and padded[1].is_cpu
        results.append(([packed, output, last, padded], [x, state, list(layer.parameters())]))
    assert_same(results[0][0], results[1][0])
    assert_same_gradients(*results[0], *results[1], rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize("line", table(MISTAKES))
def test_mistake(line):
    assert_same_error(*f"nn.utils.rnn.{line}".split(" => "))


def test_a_length_beyond_the_input_is_refused():
    with pytest.raises(RuntimeError, match="A length is 3, but the input has only 2 steps"):
        run(edugrad, "nn.utils.rnn.pack_padded_sequence(x, [3, 1, 1])")


def test_batch_sizes_stay_on_the_cpu():
    packed = run(edugrad, "nn.utils.rnn.pack_sequence([v[:1], v], False)").to(DEVICE)
    assert [each.is_cpu for each in packed] == [False, True, False, False]
    assert all(each.is_cpu for each in packed.cpu())


@same_printout
def test_a_list_is_packed_printed_rebuilt_and_unpacked(nn, v):
    rnn = nn.utils.rnn
    packed = rnn.pack_sequence([v[:1], v, v[1:]], enforce_sorted=False)
    doubled = rnn.PackedSequence(packed.data * 2, packed.batch_sizes, packed.sorted_indices)
    return packed.double(), doubled, rnn.unpack_sequence(doubled), packed.to("cpu") is packed

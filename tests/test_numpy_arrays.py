"""The arrays that people really have: unsigned, read-only, mapped from a file, or in a list."""

import pickle

import numpy as np
import pytest
import torch

import edugrad
from tests.helpers.programs import assert_same_error, call, printed, run, same_printout, table

WIDE = ["uint16", "uint32", "uint64"]
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

WORK = """
torch.from_numpy(a), torch.as_tensor(a), T(a), torch.Tensor(a), torch.LongTensor(a), v.new_tensor(a)
T([a, a], dtype=torch.int64), torch.LongTensor([a, a]), v[a], v[a[0]]
t.long(), t.float(), t.bool(), v.to(t.dtype), t.tolist(), t[0].item(), t.numpy(), t.type(), t[:0]
t * t, t * 2, t / 2, t + 1.5, t + v, t > 1.5, t == t, t != 1, t & t, t.sum(), t.cumsum(0), t.sqrt(), t.sort()
t[1:], t[i[0]], t[b], torch.cat([t, t]), torch.stack([t, v]), t.where(b, t), t.repeat(2), t.clone().fill_(7)
torch.ones(2, dtype=t.dtype), torch.iinfo(t.dtype), t.dtype.is_signed, torch.Tensor(a[0], a[1]).shape
v + a, i * a, v**a, a / v, v @ a, v == a, v * a[1], a[1] * v
"""
NO_KERNEL = """t+t t-1 -t ~t t//2 t%2 t<t t>1 t@t t.abs() t.max() t.min(0) t.argmax() t.topk(1)
t.clamp(1) t.add_(1) t.nonzero() t.masked_fill(b,1) t.gather(0,i[0]) t.maximum(t)"""


def with_tokens(expression, dtype):
    return f"(lambda a: (lambda t: ({expression}))(T(a)))(np.array([1, 2, 0], '{dtype}'))"


@pytest.mark.parametrize("dtype", WIDE)
def test_what_pytorch_does_with_unsigned_arrays(dtype):
    for expression in table(WORK):
        program = with_tokens(expression, dtype)
        assert printed(run(edugrad, program)) == printed(run(torch, program)), expression


@pytest.mark.parametrize(("dtype", "title"), [(name, f"UInt{name[4:]}") for name in WIDE])
def test_what_pytorch_refuses_to_do_with_them(dtype, title):
    for expression in NO_KERNEL.split():
        assert_same_error(with_tokens(expression, dtype), f"not implemented for '{title}'")
    for expression in ("t * i", "t == i", "t * b", "torch.cat([t, i[0]])"):
        assert_same_error(with_tokens(expression, dtype), "Promotion for uint16, uint32, uint64 types")


@same_printout
def test_lists_of_unsigned_arrays_and_scalars(torch, v):
    ids = np.array([1, 2, 0], np.uint16)
    return torch.tensor([ids, ids]), torch.tensor(list(ids)), v[list(ids)]


@same_printout
def test_the_largest_unsigned_numbers_are_exact(torch):
    huge = [2**64 - 1, 1]
    return torch.tensor(huge, dtype=torch.uint64), torch.from_numpy(np.array(huge, np.uint64)).tolist()


def test_an_integer_too_large_for_its_dtype_is_refused():
    for values in ("[2**63]", "[2**63, -1]", "[2**64]"):
        assert_same_error(f"T({values})", "Overflow when unpacking long")


@same_printout
def test_an_array_operand_promotes_as_in_numpy(v, i):
    return v + np.arange(3), i * np.ones(3, np.float32), v + np.array(2.0), v[np.array([2.0, 0])]


def test_another_byte_order_is_refused():
    assert_same_error("torch.from_numpy(np.ones(2, '>i4'))", "byte order different from the native")


def locked():
    array = np.arange(4, dtype=np.float32)
    array.flags.writeable = False
    return array


@pytest.mark.parametrize(
    "make", [locked, lambda: locked()[::2], lambda: np.frombuffer(locked().tobytes(), "f")]
)
def test_a_tensor_over_a_read_only_array_can_be_written_to(make):
    def program(torch):
        array = make()
        shared = torch.from_numpy(array)
        restored = pickle.loads(pickle.dumps(shared, 5))
        shared[0] = 7
        shared /= 2
        return shared, shared[1:].add_(1), restored.neg_(), array, array.flags.writeable

    assert printed(call(edugrad, program)) == printed(call(torch, program))


def test_a_file_that_is_mapped_read_only_is_read_and_never_written(tmp_path):
    np.arange(4, dtype=np.uint16).tofile(tmp_path / "tokens.bin")
    mapped = np.memmap(tmp_path / "tokens.bin", np.uint16, mode="r")
    with pytest.warns(UserWarning, match="not writable"):
        tokens = edugrad.from_numpy(mapped)
    assert tokens[1:].long().tolist() == [1, 2, 3] and tokens.data_ptr() == mapped.ctypes.data
    for target in (tokens, tokens[::2], edugrad.from_numpy(mapped[::2])[1:]):
        with pytest.raises(RuntimeError, match="read-only memory"):
            target.zero_()
    assert tokens.clone().zero_().tolist() == [0] * 4

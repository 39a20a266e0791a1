"""`Variable`, as older programs use it."""

from tests.helpers.programs import assert_same_error, same_printout


@same_printout
def test_it_gives_a_new_leaf_over_the_same_storage(torch, w, x):
    Variable = torch.autograd.Variable
    tracked, cut = Variable(x, requires_grad=True), Variable(w * 2)
    return (
        tracked,
        cut,
        x.requires_grad,
        tracked.data_ptr() == x.data_ptr(),
        Variable(),
        Variable(x, volatile=True),
    )


@same_printout
def test_every_tensor_is_one(torch, nn, x):
    Variable = torch.autograd.Variable
    return [isinstance(each, Variable) for each in (x, nn.Parameter(x), 1.0)], type(
        Variable(x)
    ) is torch.Tensor


def test_it_takes_only_a_tensor():
    assert_same_error("torch.autograd.Variable([1.0])", "Variable data has to be a tensor, but got list")

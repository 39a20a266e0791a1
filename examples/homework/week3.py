"""A worked homework, to follow chapters 04 and 05. docs/teaching.md takes it from hand-out to gradebook.

Keep a file like this to yourself: it holds the solutions and the hidden cases.
"""

from edugrad.course.exercises.kinds import Fix, Predict

TITLE = "Homework 3. Gradients"
INTRODUCTION = "This follows chapters 04 and 05, and should take about an hour."

EXERCISES = [
    Predict(
        "one_weight_twice",
        text="""
            Draw the graph on paper, and carry the gradient back along each path. Replace each `...` by a
            plain value.
        """,
        code="""
            w = torch.tensor(3.0, requires_grad=True)
            h = w * w
            loss = h * w + h.detach() * w
            loss.backward()
        """,
        ask={"of_w": "w.grad", "h_is_leaf": "h.is_leaf"},
        reasons={
            "of_w": "Take the two terms one at a time. In the second, `h.detach()` is a constant.",
            "h_is_leaf": "A leaf is a tensor that no recorded operator has made.",
        },
        hints=["A tensor that is used several times gets the sum of its paths' gradients."],
        mistakes={"No gradient flows back through `detach()`.": "of_w = 54.0"},
    ),
    Fix(
        "linear_gradients",
        points=2,
        text="""
            A linear layer computes `y = x @ w + b`, where `x` has the shape `(n, i)`, `w` has `(i, o)` and
            `b` has `(o,)`. Given the gradient of the loss with respect to `y`, return the gradients of `x`,
            `w` and `b`, in that order. Work them out with tensor operators, without calling `backward`.
        """,
        starter="""
            def linear_gradients(x, w, grad_y):
                ...  # your code
        """,
        solution="""
            def linear_gradients(x, w, grad_y):
                return grad_y @ w.t(), x.t() @ grad_y, grad_y.sum(0)
        """,
        cases=[
            "linear_gradients(torch.tensor([[2.0]]), torch.tensor([[3.0]]), torch.tensor([[5.0]]))",
            (
                "linear_gradients(torch.randn(1, 3), torch.randn(3, 2), torch.randn(1, 2))",
                "`w` is not square.",
            ),
        ],
        hidden_cases=[
            (
                "linear_gradients(torch.randn(7, 3), torch.randn(3, 5), torch.randn(7, 5))",
                "A batch may have more than one row.",
            ),
        ],
        random_cases=[
            "n = <<integer(2, 6)>>\nlinear_gradients(torch.randn(n, 4), torch.randn(4, 2), torch.randn(n, 2))"
        ],
        hints=[
            "A gradient has the shape of its tensor. Only one product of the given matrices has that shape.",
            "`b` was broadcast over the rows. What undoes a broadcast in the backward pass?",
        ],
        mistakes={
            "Every row uses all of `b`, so their gradients are summed, not averaged.": (
                ".sum(0)",
                ".mean(0)",
            ),
            "The gradient of `w` is transposed: it must have `w`'s shape.": (
                "x.t() @ grad_y",
                "grad_y.t() @ x",
            ),
        },
    ),
    Fix(
        "descend",
        points=2,
        text="""
            `descend` should take `steps` steps of gradient descent on `f`, starting at `start`, and return
            where it ends. One step is right, but two are not. Find out why, and mend it. It must also leave
            the caller's `start` as it was, and raise `ValueError` if `steps` is negative.
        """,
        starter="""
            def descend(f, start, rate, steps):
                x = start.clone().requires_grad_()
                for _ in range(steps):
                    f(x).backward()
                    x.data -= rate * x.grad
                return x.detach()
        """,
        solution="""
            def descend(f, start, rate, steps):
                if steps < 0:
                    raise ValueError("cannot take a negative number of steps")
                x = start.clone().requires_grad_()
                for _ in range(steps):
                    x.grad = None
                    f(x).backward()
                    x.data -= rate * x.grad
                return x.detach()
        """,
        setup="""
            def bowl(x):
                return (x * x).sum()

            start = torch.tensor([1.0, -2.0])
        """,
        cases=["descend(bowl, start, 0.25, 1)", "descend(bowl, start, 0.25, 2)"],
        hidden_cases=[
            "descend(lambda x: (x - 4).pow(4).sum(), start, 0.001, 13)",
            ("descend(bowl, start, 0.125, 3)\nstart", "The caller's tensor has to stay as it was."),
        ],
        hidden_errors=[("descend(bowl, start, 0.5, -6)", "Read the task's last sentence again.")],
        hints=["Print `x.grad` in each step, and compare it with `2 * x`."],
        mistakes={
            "`backward` adds to `x.grad`, so each step still carries the earlier gradients.": (
                "        x.grad = None\n",
                "",
            ),
        },
    ),
]

"""Exercises of chapter 19: counting bytes, and getting the same gradients from fewer of them."""

from edugrad.course.exercises.kinds import Fix, Predict

EXERCISES = [
    Predict(
        "bytes_of_a_step",
        code="""
            model = torch.nn.Sequential(
                torch.nn.Linear(10, 20, bias=False), torch.nn.ReLU(), torch.nn.Linear(20, 5, bias=False)
            )
            adam = torch.optim.Adam(model.parameters())
            model(torch.ones(8, 10)).sum().backward()
            adam.step()
            averages = [each for state in adam.state.values() for each in state.values() if each.ndim]
            first_row = model(torch.ones(8, 10))[0].detach()
        """,
        ask={
            "gradients": "sum(each.grad.nbytes for each in model.parameters())",
            "state": "sum(each.nbytes for each in averages)",
            "kept": "first_row.untyped_storage().nbytes()",
        },
        reasons={
            "gradients": "A gradient has the shape of its weight, and a float takes 4 bytes.",
            "state": "Adam keeps two running averages for each weight.",
            "kept": "Indexing with a number gives a view, and `detach` copies nothing.",
        },
        hints=("Count the weights first. A `float32` takes 4 bytes.", "Whose storage does `first_row` use?"),
        mistakes={
            "The examples' gradients are added up, so the batch does not matter.": "gradients = 9600",
            "That is one average for each weight, as with momentum. Adam has two.": "state = 1200",
            "That is the row alone. A view keeps all of its storage alive.": "kept = 20",
        },
    ),
    Predict(
        "blocks_and_segments",
        code="""
            from edugrad.backend.caching_allocator import CachingAllocator, MiB

            allocator = CachingAllocator(capacity=30 * MiB)
            a, b, c = (allocator.allocate(6 * MiB) for _ in range(3))
            allocator.free(a)
            allocator.free(c)
            allocator.empty_cache()
        """,
        ask={
            "allocated": "allocator.allocated // MiB",
            "reserved": "allocator.reserved // MiB",
            "eight_fit": "allocator.allocate(8 * MiB) is not None",
            "nine_fit": "allocator.allocate(9 * MiB) is not None",
        },
        reasons={
            "allocated": "Only the blocks that have not been freed count.",
            "reserved": "Blocks of this size are cut from a segment, which can go back only as a whole.",
            "eight_fit": "A freed block is joined to the free memory beside it.",
            "nine_fit": "It needs one gap that is large enough, or else room for a whole new segment.",
        },
        hints=(
            "Blocks of 1 to 10 MiB are cut from segments of 20 MiB, from the front.",
            "Draw the segment: `a`, `b`, `c` and what is left over. Which gaps touch?",
        ),
        mistakes={
            "`b` is still in the segment, so `empty_cache` cannot hand back any of it.": "reserved = 6",
            "The gap that `c` leaves is joined to the unused end of the segment.": "eight_fit = False",
            "There is room for the tensor, but not for the segment that it needs.": "nine_fit = True",
        },
    ),
    Fix(
        "unequal_parts",
        starter="""
            def accumulate_gradients(model, x, y, size):
                parts = list(zip(x.split(size), y.split(size)))
                total = 0
                for part, target in parts:
                    total = total + F.mse_loss(model(part), target) / len(parts)
                total.backward()
                return total.item()
        """,
        solution="""
            def accumulate_gradients(model, x, y, size):
                total = 0
                for part, target in zip(x.split(size), y.split(size)):
                    loss = F.mse_loss(model(part), target) * len(part) / len(x)
                    loss.backward()
                    total += loss.item()
                return total
        """,
        setup="""
            from edugrad.nn import functional as F

            def run(count, size):
                model, calls = torch.nn.Linear(2, 1), []
                model.register_forward_pre_hook(lambda _, inputs: calls.append(len(inputs[0])))
                model.weight.register_hook(lambda _: calls.append("backward"))
                loss = accumulate_gradients(model, torch.randn(count, 2), torch.randn(count, 1), size)
                return {"loss": loss, "gradient": model.weight.grad}, calls
        """,
        cases=[
            "run(count=4, size=2)[0]",
            (
                "run(count=4, size=2)[1]",
                "These are the model's calls. Each part needs its own backward pass.",
            ),
            ("run(count=5, size=2)[0]", "The last part has one example, and must count half as much."),
            "run(count=3, size=8)",
        ],
        random_cases=["run(count=<<integer(5, 12)>>, size=<<integer(2, 4)>>)"],
        hints=(
            "When are a part's activations released?",
            "The mean of the batch is the sum of each part's mean times that part's share of the examples.",
        ),
        mistakes={
            "Every part counts the same here, so the examples of a short one count too much.": (
                "* len(part) / len(x)",
                "/ len(x.split(size))",
            ),
            "The last part may have fewer than `size` examples. Ask it for its length.": (
                "len(part)",
                "size",
            ),
            "Only the last part's gradient is left. Clear the gradients once for the whole batch.": (
                "loss.backward()",
                "model.zero_grad()\n        loss.backward()",
            ),
        },
    ),
    Fix(
        "merge_two_softmaxes",
        starter="""
            def merge(first, second):
                (output_1, log_total_1), (output_2, log_total_2) = first, second
                return (output_1 + output_2) / 2, log_total_1 + log_total_2
        """,
        solution="""
            def merge(first, second):
                (output_1, log_total_1), (output_2, log_total_2) = first, second
                largest = torch.maximum(log_total_1, log_total_2)
                total_1, total_2 = (log_total_1 - largest).exp(), (log_total_2 - largest).exp()
                total = total_1 + total_2
                return (total_1 * output_1 + total_2 * output_2) / total, largest + total.log()
        """,
        setup="""
            def attend(scores, values):
                scores, values = torch.tensor(scores), torch.tensor(values)
                return scores.softmax(-1) @ values, scores.logsumexp(-1, keepdim=True)
        """,
        cases=[
            "merge(attend([[0.0]], [[2.0]]), attend([[0.0]], [[6.0]]))",
            (
                "merge(attend([[0.0, 1.0]], [[2.0], [6.0]]), attend([[2.0]], [[3.0]]))",
                "The two halves have different shares of the weight.",
            ),
            (
                "first = attend([[500.0], [-500.0], [0.0]], [[2.0]])\n"
                "merge(first, attend([[1.0], [-501.0], [300.0]], [[6.0]]))",
                "These scores overflow `exp`, and each query has a largest one of its own.",
            ),
        ],
        random_cases=[
            "merge(attend(<<floats(2, 3)>>, <<floats(3, 2)>>), attend(<<floats(2, 1)>>, <<floats(1, 2)>>))"
        ],
        hints=(
            "`log_total.exp()` is a half's sum of exponentials, which is its weight in the whole.",
            "Subtract the larger of the two log-sum-exps before `exp`, and add it back after `log`.",
        ),
        mistakes={
            "The exponentials overflow. Subtract the larger log-sum-exp first.": (
                "torch.maximum(log_total_1, log_total_2)",
                "0",
            ),
            "The log-sum-exp is too small by what you subtracted. Add that back.": (
                "largest + total.log()",
                "total.log()",
            ),
            "The two weights do not add up to 1. Divide by their sum.": (") / total,", "),"),
        },
    ),
    Fix(
        "step_during_backward",
        starter="""
            def update_during_backward(model, lr):
                def update(weight):
                    pass

                for weight in model.parameters():
                    weight.register_post_accumulate_grad_hook(update)
        """,
        solution="""
            def update_during_backward(model, lr):
                def update(weight):
                    weight.sub_(lr * weight.grad)
                    weight.grad = None

                for weight in model.parameters():
                    if weight.requires_grad:
                        weight.register_post_accumulate_grad_hook(update)
        """,
        setup="""
            def trained(steps, lr, frozen=False):
                model = torch.nn.Sequential(torch.nn.Linear(2, 2), torch.nn.Tanh(), torch.nn.Linear(2, 1))
                model[0].requires_grad_(not frozen)
                update_during_backward(model, lr)
                for _ in range(steps):
                    model(torch.ones(3, 2)).square().mean().backward()
                return list(model.parameters())
        """,
        cases=[
            "trained(steps=1, lr=0.5)",
            ("[each.grad for each in trained(steps=1, lr=0.5)]", "No gradient may outlive its update."),
            "trained(steps=3, lr=0.1)",
            ("trained(steps=1, lr=0.5, frozen=True)", "A frozen weight takes no hook."),
        ],
        random_cases=["trained(steps=<<integer(1, 4)>>, lr=<<integer(1, 9) / 20>>)"],
        hints=(
            "The hook runs with recording off, so it may change the weight in place.",
            "Setting `.grad` to `None` lets its memory go. And which weights can take a hook?",
        ),
        mistakes={
            "A gradient of zeros takes as much memory as any other. Set it to `None`.": (
                "weight.grad = None",
                "weight.grad.zero_()",
            ),
            "A frozen weight gets no gradient, and refuses the hook. Leave it out.": (
                "if weight.requires_grad:",
                "if True:",
            ),
        },
    ),
    Fix(
        "a_checkpoint_of_your_own",
        starter="""
            class Checkpoint(torch.autograd.Function):
                @staticmethod
                def forward(ctx, block, x):
                    return block(x)

                @staticmethod
                def backward(ctx, grad):
                    return None, grad
        """,
        solution="""
            class Checkpoint(torch.autograd.Function):
                @staticmethod
                def forward(ctx, block, x):
                    ctx.block, ctx.stream = block, torch.get_rng_state()
                    ctx.save_for_backward(x)
                    return block(x)

                @staticmethod
                def backward(ctx, grad):
                    (x,) = ctx.saved_tensors
                    x = x.detach().requires_grad_()
                    present = torch.get_rng_state()
                    torch.set_rng_state(ctx.stream)
                    with torch.enable_grad():
                        output = ctx.block(x)
                    torch.set_rng_state(present)
                    output.backward(grad)
                    return None, x.grad
        """,
        setup="""
            def gradients(blocks, dropout=0.0):
                block = torch.nn.Sequential(torch.nn.Linear(4, 4), torch.nn.Dropout(dropout), torch.nn.Tanh())
                x = hidden = torch.randn(2, 4, requires_grad=True)
                for _ in range(blocks):
                    hidden = Checkpoint.apply(block, hidden)
                hidden.square().sum().backward()
                return {"x": x.grad, "bias": block[0].bias.grad}
        """,
        cases=[
            "gradients(blocks=1)",
            ("gradients(blocks=2)", "Each inner pass has to stop at its own block's input."),
            ("gradients(blocks=1, dropout=0.5)", "The second run must draw the first run's mask."),
            (
                "gradients(blocks=2, dropout=0.5)\ntorch.rand(3)",
                "Afterwards the random stream must go on as if no block had run twice.",
            ),
        ],
        random_cases=["gradients(blocks=<<integer(1, 4)>>, dropout=<<integer(1, 5) / 10>>)"],
        hints=(
            "`backward` is one round of the chapter's second loop. A rule runs with recording off.",
            "Keep two states of the stream: that before the first run, and that which `backward` finds.",
        ),
        mistakes={
            "The second run draws another mask. Put the stream back to where the first run began.": (
                "torch.set_rng_state(ctx.stream)",
                "pass",
            ),
            "The stream is left rewound, so the next step would repeat this one's masks.": (
                "torch.set_rng_state(present)",
                "pass",
            ),
            "The second run was not recorded: a rule runs with recording off.": ("enable_grad", "no_grad"),
        },
    ),
    Fix(
        "logits_in_pieces",
        starter="""
            def loss_in_pieces(head, hidden, labels, size):
                return F.cross_entropy(head(hidden), labels)
        """,
        solution="""
            def loss_in_pieces(head, hidden, labels, size):
                def summed(rows, targets):
                    return F.cross_entropy(head(rows), targets, reduction="sum")

                pieces = zip(hidden.split(size), labels.split(size))
                return sum(checkpoint(summed, *piece, use_reentrant=False) for piece in pieces) / len(labels)
        """,
        setup="""
            from edugrad.nn import functional as F
            from edugrad.utils.checkpoint import checkpoint

            def gradients(tokens, size, learns=True):
                head, hidden = torch.nn.Linear(2, 3), torch.randn(tokens, 2, requires_grad=learns)
                loss = loss_in_pieces(head, hidden, torch.randint(3, (tokens,)), size)
                loss.backward()
                return {"loss": loss, "hidden": hidden.grad, "head": head.weight.grad}

            def tables_at_the_peak(tokens, size):
                head = torch.nn.Linear(2, 1024, device="sim:3")
                hidden = torch.randn(tokens, 2, device="sim:3", requires_grad=True)
                labels = torch.zeros(tokens, dtype=torch.long, device="sim:3")
                torch.cuda.reset_peak_memory_stats("sim:3")
                start = torch.cuda.memory_allocated("sim:3")
                loss_in_pieces(head, hidden, labels, size).backward()
                return (torch.cuda.max_memory_allocated("sim:3") - start) / (tokens * 1024 * 4)
        """,
        cases=[
            "gradients(tokens=4, size=2)",
            ("gradients(tokens=5, size=2)", "The last piece is shorter than the others."),
            (
                "tables_at_the_peak(tokens=256, size=16) < 0.75",
                "The peak must stay well below the size of the whole table of logits.",
            ),
            ("gradients(tokens=4, size=2, learns=False)", "The head must learn even if the rest is frozen."),
        ],
        random_cases=["gradients(tokens=<<integer(5, 12)>>, size=<<integer(2, 4)>>)"],
        hints=(
            "Cutting the rows into pieces is not enough. What does each piece's graph save?",
            "Checkpoint a function that goes all the way from some rows to their summed loss.",
        ),
        mistakes={
            "Each piece's graph saves its part of the table, so all of it is held. Checkpoint the pieces.": (
                "checkpoint(summed, *piece, use_reentrant=False)",
                "summed(*piece)",
            ),
            "A reentrant checkpoint makes no node unless one of its inputs requires grad.": (
                "=False",
                "=True",
            ),
            "Each piece gives its mean, and that is divided again. Have the pieces give sums.": (
                ', reduction="sum"',
                "",
            ),
        },
    ),
]

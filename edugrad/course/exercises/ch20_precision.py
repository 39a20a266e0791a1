"""Chapter 20: precision."""

from edugrad.course.exercises.kinds import Fix, Predict

EXERCISES = [
    Predict(
        "halves_at_their_limits",
        code="""
            x = torch.tensor([1024.0, 0.25], dtype=torch.float16)
            y = x.bfloat16()
        """,
        ask={
            "added": "(x[0] + x[1] - x[0]).item()",
            "overflows": "[(each[0] * 64).isinf().item() for each in (x, y)]",
            "gained": "(y[0] + 5 - y[0]).item()",
        },
        reasons={
            "added": "The sum is rounded before the subtraction. Find the gap between float16s at 1,024.",
            "overflows": "Compare the product with the largest number of each format.",
            "gained": "With 7 bits of fraction, find the gap at 1,024, and take the nearer neighbour.",
        },
        hints=(
            "From `2**k` to the next power, floats with `m` bits of fraction are `2**(k - m)` apart.",
            "1,024 is `2**10`. float16 has 10 bits of fraction and ends at 65,504, and bfloat16 has 7.",
        ),
        mistakes={
            "That is the exact answer. But the sum has to be stored as a float16 first.": "added = 0.25",
            "`2**16` is just past the largest float16.": "overflows = [False, False]",
            "A result goes to the nearest float, which may be the one above it.": "gained = 0.0",
        },
    ),
    Fix(
        "round_to_format",
        starter="""
            def round_to_format(x, fraction_bits, lowest, highest):
                ...  # your code
        """,
        solution="""
            def round_to_format(x, fraction_bits, lowest, highest):
                power = max(math.frexp(x)[1] - 1, lowest)
                gap = 2.0 ** (power - fraction_bits)
                rounded = round(x / gap) * gap
                return rounded if abs(rounded) < 2.0 ** (highest + 1) else math.copysign(math.inf, x)
        """,
        setup="import math",
        cases=[
            "round_to_format(1.3, 2, -2, 3)",
            ("round_to_format(1.45, 2, -2, 3)", "The nearest float is above this number."),
            ("round_to_format(-5.3, 2, -2, 3)", "The gap doubles with each power of two."),
            ("[round_to_format(x, 10, -14, 15) for x in (2049.0, 2051.0)]", "These two are ties."),
            ("[round_to_format(x, 2, -2, 3) for x in (0.07, 0.02, 0.0)]", "These are below `2**lowest`."),
            ("round_to_format(65519.0, 10, -14, 15)", "This rounds down to the largest float16."),
            ("[round_to_format(x, 10, -14, 15) for x in (65520.0, -1e6)]", "These overflow."),
        ],
        random_cases=[
            "round_to_format(<<integer(-999, 999)>> / 37, <<integer(1, 4)>>, -2, <<integer(3, 5)>>)"
        ],
        hints=(
            "Find the gap between floats near `x`. The answer is a whole number of gaps.",
            "The gap is `2 ** (power - fraction_bits)`, and `power` never goes below `lowest`. "
            "Test for overflow after rounding.",
        ),
        mistakes={
            "Below `2**lowest` the gap stops shrinking: those numbers are subnormal.": (
                "max(math.frexp(x)[1] - 1, lowest)",
                "math.frexp(x)[1] - 1",
            ),
            "That cuts the extra digits off. Go to the nearest float.": ("round(x / gap)", "int(x / gap)"),
            "A number just under the limit can round up to it, and then it overflows.": (
                "abs(rounded)",
                "abs(x)",
            ),
        },
    ),
    Fix(
        "master_weights",
        starter="""
            def descend(w, gradient_at, lr, steps):
                for _ in range(steps):
                    w = w - lr * gradient_at(w)
                return w
        """,
        solution="""
            def descend(w, gradient_at, lr, steps):
                master = w.float()
                for _ in range(steps):
                    master = master - lr * gradient_at(master.to(w.dtype)).float()
                return master.to(w.dtype)
        """,
        setup="""
            def constant(slope, dtype=torch.float16):
                def gradient_at(w):
                    assert w.dtype == dtype, f"gradient_at was given {w.dtype}, and not {dtype}"
                    return torch.full_like(w, slope)

                return gradient_at


            one = torch.ones(1, dtype=torch.float16)
        """,
        cases=[
            "descend(one, constant(1), 0.25, 2)",
            ("descend(one, constant(1), 2**-13, 64)", "Each of these updates is less than half the gap."),
            ("descend(one, lambda w: w, 0.5, 3)", "This gradient changes as the weight does."),
            (
                "descend(one * 0, constant(2**-13), 2**-13, 64) * 1024",
                "In float16, this learning rate times this gradient underflows.",
            ),
            (
                "descend(one.bfloat16(), constant(1, torch.bfloat16), 2**-10, 16)",
                "This weight is a bfloat16.",
            ),
        ],
        random_cases=[
            "descend(one * <<integer(2, 9)>>, constant(<<integer(1, 3)>>), 2**-13, <<integer(30, 60)>>)"
        ],
        hints=(
            "Keep a float32 copy of the weight from one step to the next, and update that.",
            "Cast the copy down for `gradient_at`, and cast the gradient up before you multiply it by `lr`.",
        ),
        mistakes={
            "The small updates are lost: the weight is rounded to 16 bits after every step.": """
                def descend(w, gradient_at, lr, steps):
                    for _ in range(steps):
                        w = (w.float() - lr * gradient_at(w).float()).to(w.dtype)
                    return w
            """,
            "The update underflows before it reaches the float32 copy. Cast the gradient up first.": (
                ")).float()",
                "))",
            ),
            "Every gradient is taken at the first weight.": (
                "gradient_at(master.to(w.dtype))",
                "gradient_at(w)",
            ),
        },
    ),
    Predict(
        "dtypes_under_autocast",
        code="""
            x, w = torch.ones(2, 2), torch.ones(2, 2, requires_grad=True)
            with torch.autocast("cpu"):
                h = x @ w
                shifted = h + x
                again = shifted.float() @ w
                wide = x.double() @ x.double()
            again.sum().backward()
        """,
        ask={
            "forward": "[each.element_size() for each in (h, shifted, again)]",
            "of_wide": "wide.element_size()",
            "of_grad": "w.grad.element_size()",
            "outside": "(h @ w).element_size()",
        },
        reasons={
            "forward": "A product is cast down whatever its inputs are. Addition only promotes.",
            "of_wide": "There is one dtype of float that autocast never touches.",
            "of_grad": "The cast of `w` was recorded, and its node undoes it on the way back.",
            "outside": "After the block nothing is cast, and matrix products never promote.",
        },
        hints=(
            "Inside the block, ask of each operator whether it is a product, a loss or neither.",
            "A tensor keeps its dtype when the block ends. What does `@` do with two different dtypes?",
        ),
        mistakes={
            "Autocast does not cast additions, so a half plus a float32 is promoted.": "forward = [2, 2, 2]",
            "`float()` does not protect an input: the product casts it down again.": "forward = [2, 4, 4]",
            "A gradient has the dtype of its tensor, and `w` itself was never changed.": "of_grad = 2",
            "`h` is still a half and `w` a float32, and `@` does not promote.": "outside = 4",
        },
    ),
    Fix(
        "norm_that_overflows",
        starter="""
            def rms_norm(x):
                return x / ((x * x).mean(-1, keepdim=True) + 1e-8).sqrt()
        """,
        solution="""
            def rms_norm(x):
                wide = x.float()
                return (wide / ((wide * wide).mean(-1, keepdim=True) + 1e-8).sqrt()).to(x.dtype)
        """,
        cases=[
            "rms_norm(torch.tensor([[1.0, 7.0], [-2.0, 2.0]]))",
            ("rms_norm(torch.tensor([100.0, 700.0]).half())", "The square of 700 is too large for float16."),
            ("rms_norm(torch.zeros(2).half())", "In float16, 1e-8 is 0."),
            ("rms_norm(torch.tensor([1e-4, -1e-4]).half())", "These squares underflow in float16."),
            ("rms_norm(torch.full((2, 1, 4), 6e4).half().tril(1) / 7)", "The result has the input's shape."),
            ("rms_norm(torch.tensor([100.0, 700.0]).bfloat16())", "The result has the input's dtype."),
        ],
        random_cases=["rms_norm(torch.tensor([1.0, -7.0]).half() * <<integer(40, 250)>>)"],
        hints=(
            "The result always fits in float16. Which values on the way to it do not?",
            "Cast `x` up once, do all the arithmetic, and cast the result to `x.dtype`.",
        ),
        mistakes={
            "The squares are out of range before they are cast. Cast `x` first.": (
                "(wide * wide)",
                "(x * x).float()",
            ),
            "The result stays in float32, so the layers after it would lose their saving.": (
                ".to(x.dtype)",
                "",
            ),
        },
    ),
    Fix(
        "clip_under_a_scaler",
        starter="""
            def clipped_step(loss, weights, optimizer, scaler, max_norm):
                optimizer.zero_grad()
                scaler.scale(loss).backward()
                torch.nn.utils.clip_grad_norm_(weights, max_norm)
                scaler.step(optimizer)
        """,
        solution="""
            def clipped_step(loss, weights, optimizer, scaler, max_norm):
                optimizer.zero_grad()
                scaler.scale(loss).backward()
                scaler.unscale_(optimizer)
                torch.nn.utils.clip_grad_norm_(weights, max_norm)
                scaler.step(optimizer)
                scaler.update()
        """,
        setup="""
            def after_steps(step, slopes, max_norm):
                w = torch.zeros(1, requires_grad=True)
                optimizer, scaler = torch.optim.SGD([w], lr=1), torch.amp.GradScaler("cpu", init_scale=64)
                for slope in slopes:
                    step((w * slope).sum(), [w], optimizer, scaler, max_norm)
                return {"w": w.item(), "scale": scaler.get_scale()}
        """,
        cases=[
            "after_steps(clipped_step, slopes=[0.5], max_norm=2)",
            ("after_steps(clipped_step, slopes=[5], max_norm=2)", "This gradient has to be clipped."),
            ("after_steps(clipped_step, slopes=[1, 0.5], max_norm=2)", "This takes two steps."),
            ("after_steps(clipped_step, slopes=[float('inf')], max_norm=2)", "This step overflows."),
        ],
        random_cases=["after_steps(clipped_step, <<sizes(3, 1, 9)>>, max_norm=<<integer(2, 6)>>)"],
        hints=(
            "How large are the gradients when they are clipped, and what does `scaler.step` then do to them?",
            "One call of the scaler's is missing before the clipping, and another at the end.",
        ),
        mistakes={
            "The gradients are clipped while they are still scaled, so the step is far too small.": (
                "    scaler.unscale_(optimizer)\n",
                "",
            ),
            "A step that overflowed reaches the weights. Only `scaler.step` skips it.": (
                "scaler.step(optimizer)",
                "optimizer.step()",
            ),
            "The scaler is never told that the step is over, so it cannot start another.": (
                "\n    scaler.update()",
                "",
            ),
        },
    ),
    Fix(
        "scale_that_grows",
        starter="""
            def scales_used(limits, scale, interval):
                ...  # your code
        """,
        solution="""
            def scales_used(limits, scale, interval):
                used, good = [], 0
                for limit in limits:
                    used.append(scale)
                    good += 1
                    if scale > limit:
                        scale, good = scale / 2, 0
                    elif good == interval:
                        scale, good = scale * 2, 0
                return used
        """,
        cases=[
            "scales_used([100, 100], 8.0, 5)",
            ("scales_used([2, 2, 2, 2], 8.0, 5)", "The first steps overflow. A scale at the limit does not."),
            ("scales_used([0, 0, 0], 1.0, 5)", "A scale can fall below 1."),
            ("scales_used([100] * 7, 8.0, 2)", "The scale grows more than once."),
            (
                "scales_used([100, 100, 1, 100, 100, 100, 100], 8.0, 3)",
                "An overflow breaks a run of good steps.",
            ),
        ],
        random_cases=["scales_used(<<sizes(12, 2, 40)>>, 16.0, <<integer(2, 3)>>)"],
        hints=(
            "Besides the scale, keep a count of the good steps in a row.",
            "Note the scale before you change it. The count starts again whenever the scale changes.",
        ),
        mistakes={
            "The good steps must come in a row: an overflow starts the count again.": (
                "scale, good = scale / 2, 0",
                "scale, good = scale / 2, good - 1",
            ),
            "The scale grows only once. Start the count again when it has grown.": (
                "scale, good = scale * 2, 0",
                "scale = scale * 2",
            ),
        },
    ),
]

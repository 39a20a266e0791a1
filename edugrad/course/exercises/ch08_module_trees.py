"""Exercises of chapter 08: what a module registers, the walks over its tree, and its state."""

from edugrad.course.exercises.kinds import Build, Fix, Predict

MODULE = "edugrad.nn.modules.module"
NESTED = """
    from collections import OrderedDict
    from edugrad import nn

    block = nn.Sequential(OrderedDict(linear=nn.Linear(2, 3), act=nn.Tanh()))
    model = nn.Sequential(OrderedDict(body=nn.Sequential(block, nn.ReLU()), head=nn.Linear(3, 1)))
"""

EXERCISES = [
    Predict(
        "what_is_registered",
        code="""
            m = torch.nn.Module()
            m.a = torch.nn.Parameter(torch.ones(2), requires_grad=False)
            m.b = torch.ones(2, requires_grad=True)
            m.c = torch.nn.Parameter(torch.ones(2)) * 0.1
            m.register_buffer("d", torch.ones(2))
            m.d = m.d + 1
            m.e = [torch.nn.Parameter(torch.ones(2))]
        """,
        ask={"parameters": "[name for name, _ in m.named_parameters()]", "saved": "list(m.state_dict())"},
        reasons={
            "parameters": (
                "A value is a parameter if its type is `Parameter` when it is assigned, whatever its "
                "`requires_grad`."
            ),
            "saved": "A state dict holds the parameters and then the buffers, and no plain attribute.",
        },
        hints=(
            "For each assignment, ask what the type of the value is, and whether the name is registered.",
            "What type does a multiplication return? Does `__setattr__` ever look at `requires_grad`?",
        ),
        mistakes={
            "The type decides what is a parameter. `requires_grad` plays no part.": 'parameters = ["b", "c"]',
            "A parameter times a number is a plain tensor.": 'parameters = ["a", "c"]',
            "`__setattr__` sees a list, and does not look inside it.": 'parameters = ["a", "e"]',
            "A buffer is saved too, and it stays a buffer when its name is assigned again.": 'saved = ["a"]',
        },
    ),
    Predict(
        "walks_with_a_shared_layer",
        code="""
            nn = torch.nn
            shared = nn.Linear(2, 2, bias=False)
            model = nn.Sequential(nn.Sequential(nn.Tanh(), shared), nn.ReLU(), shared)
        """,
        ask={
            "children": "[name for name, _ in model.named_children()]",
            "modules": "[name for name, _ in model.named_modules()]",
            "saved": "list(model.state_dict())",
        },
        reasons={
            "children": "`named_children` gives the model's own entries, by position, and looks no deeper.",
            "modules": (
                '`named_modules` starts at the model, named `""`, goes depth first, and skips what it '
                "has met."
            ),
            "saved": (
                "`state_dict` gives a dotted path for each tensor, in every place where its module appears."
            ),
        },
        hints=(
            "Draw the tree, with `shared` in both of its places. The model's own name is the empty string.",
            "Each walk skips only what it has met itself, and the walk of `state_dict` skips nothing.",
        ),
        mistakes={
            "`children()` never goes inside child 0, so `shared` is new to it.": 'children = ["0", "1"]',
            "`modules()` starts with the model itself.": 'modules = ["0", "0.0", "0.1", "1"]',
            "`modules()` has met `shared` as 0.1, and skips it the second time.": (
                'modules = ["", "0", "0.0", "0.1", "1", "2"]'
            ),
            "That is level by level. `modules()` finishes one child before it starts the next.": (
                'modules = ["", "0", "1", "2", "0.0"]'
            ),
            "A state dict lists a shared tensor under each of its names.": 'saved = ["0.1.weight"]',
        },
    ),
    Fix(
        "lost_from_the_tree",
        starter="""
            from edugrad import nn


            class Tower(nn.Module):
                def __init__(self, mean, depth):
                    super().__init__()
                    self.mean = mean
                    self.gain = nn.Parameter(torch.ones(len(mean))) / 2
                    self.layers = [nn.Linear(len(mean), len(mean))] * depth

                def forward(self, x):
                    x = x - self.mean
                    for layer in self.layers:
                        x = x + self.gain * layer(x).tanh()
                    return x
        """,
        solution="""
            from edugrad import nn


            class Tower(nn.Module):
                def __init__(self, mean, depth):
                    super().__init__()
                    self.register_buffer("mean", mean)
                    self.gain = nn.Parameter(torch.ones(len(mean)) / 2)
                    self.layers = nn.ModuleList(nn.Linear(len(mean), len(mean)) for _ in range(depth))

                def forward(self, x):
                    x = x - self.mean
                    for layer in self.layers:
                        x = x + self.gain * layer(x).tanh()
                    return x
        """,
        setup="mean = torch.tensor([1.0, 2.0, 3.0])",
        cases=[
            "sorted(Tower(mean, 1).state_dict())",
            (
                "sorted(name for name, _ in Tower(mean, 2).named_parameters())",
                "Each layer needs weights of its own, and `mean` must not be a parameter.",
            ),
            ("Tower(mean, 1).gain.tolist()", "`gain` has to start at 0.5."),
            (
                "Tower(mean, 3).to('sim')(torch.ones(2, 3, device='sim')).cpu()",
                "Everything has to move with the model, and `forward` stay as it was.",
            ),
        ],
        random_cases=[
            "{key: value.shape for key, value in Tower(torch.ones(<<integer(1, 9)>>), <<integer(1, "
            "3)>>).state_dict().items()}"
        ],
        hints=(
            "What is the type of each of the three values that `__init__` assigns?",
            "You need a buffer, a division inside `Parameter(...)`, and a new `Linear` for each position.",
        ),
        mistakes={
            "`[layer] * depth` repeats one layer. Make a new one for each position.": (
                "nn.Linear(len(mean), len(mean)) for _ in range(depth)",
                "[nn.Linear(len(mean), len(mean))] * depth",
            ),
            "A parameter divided by 2 is a plain tensor. Divide first, and wrap the result.": (
                "torch.ones(len(mean)) / 2)",
                "torch.ones(len(mean))) / 2",
            ),
            "As a parameter, `mean` is handed to the optimizer. Register it as a buffer.": (
                'self.register_buffer("mean", mean)',
                "self.mean = nn.Parameter(mean)",
            ),
            "A plain tensor is neither saved nor moved. Register `mean` as a buffer.": (
                'self.register_buffer("mean", mean)',
                "self.mean = mean",
            ),
        },
    ),
    Build(
        "get_submodule",
        module=MODULE,
        names="Module.get_submodule",
        setup=NESTED,
        cases=[
            "model.get_submodule('head') is model.head",
            (
                "model.get_submodule('body.0.linear') is block.linear",
                "This path has several names, and each goes one level further down.",
            ),
            ("model.body.get_submodule('1')", "A child's name may be a digit."),
            ("model.get_submodule('') is model", "The empty path names the module itself."),
        ],
        errors=[
            ("model.get_submodule('body.7')", "A name that is missing raises `AttributeError`."),
            ("model.get_submodule('head.weight')", "This name is a parameter, and only a module will do."),
        ],
        random_cases=[
            "block.add_module(<<name := f'part{integer(0, 99)}'>>, nn.Linear(1, <<integer(1, 9)>>))"
            "\n"
            "model.get_submodule(<<'body.0.' + name>>)"
        ],
        hints=(
            "Split the path at its dots, and go down one level for each name.",
            "Look each name up in `_modules`. Mind that `''.split('.')` is `['']`, not `[]`.",
        ),
        mistakes={
            "The empty path names the module itself, but `''.split('.')` gives one empty name.": (
                " if target else ()",
                "",
            ),
            "`getattr` also finds parameters and other attributes. Only a module will do.": """
                class Module:
                    def get_submodule(self, target):
                        for name in target.split(".") if target else ():
                            self = getattr(self, name)
                        return self
            """,
            "A name that is not a child must raise AttributeError. A dictionary raises KeyError.": """
                class Module:
                    def get_submodule(self, target):
                        for name in target.split(".") if target else ():
                            self = self._modules[name]
                        return self
            """,
        },
    ),
    Build(
        "module_apply",
        module=MODULE,
        names="Module.apply",
        setup=NESTED + "    visited = []\n",
        cases=[
            "block.apply(visited.append)\n[type(m).__name__ for m in visited]",
            (
                "model.apply(visited.append)\n[type(m).__name__ for m in visited]",
                "This tree is several levels deep, and each module is visited once, after its children.",
            ),
            ("model.apply(visited.append) is model", "`apply` returns the module itself."),
        ],
        random_cases=[
            "block.extend(nn.Linear(1, size) for size in <<sizes(2, 1, 9)>>)\n"
            "block.apply(visited.append)\n"
            "visited"
        ],
        hints=(
            "Ask each child to do the same, and let the recursion reach the rest.",
            "Loop over `self.children()`. Call `fn` once, on `self`, after the loop.",
        ),
        mistakes={
            "`modules()` gives a parent before its children. `apply` goes the other way.": """
                class Module:
                    def apply(self, fn):
                        for module in self.modules():
                            fn(module)
                        return self
            """,
            "Reversing `modules()` also reverses the children, which must keep their order.": """
                class Module:
                    def apply(self, fn):
                        for module in reversed(list(self.modules())):
                            fn(module)
                        return self
            """,
            "`children()` is one level. Each child must pass `fn` on to its own.": (
                "child.apply(fn)",
                "fn(child)",
            ),
            "Return the module, so that calls can be chained.": ("return self", "return None"),
            "Each child's `apply` calls `fn` on it already, so that visits it twice.": (
                "child.apply(fn)",
                "fn(child.apply(fn))",
            ),
            "`fn` is never called. After its children, a module calls it on itself.": (
                "        fn(self)\n",
                "",
            ),
            "That calls `fn` on every module but the model itself.": (
                "child.apply(fn)\n        fn(self)",
                "fn(child.apply(fn))",
            ),
        },
    ),
    Fix(
        "keep_the_best_weights",
        starter="""
            def keep_best(model, train_one_epoch, epochs):
                best_loss, best = float("inf"), None
                for _ in range(epochs):
                    loss = train_one_epoch()
                    if loss < best_loss:
                        best_loss, best = loss, model.state_dict()
                model.load_state_dict(best)
        """,
        solution=(
            "model.state_dict()",
            "{key: value.clone() for key, value in model.state_dict().items()}",
        ),
        setup="""
            model = torch.nn.Module()
            model.weight = torch.nn.Parameter(torch.zeros(2))
            model.register_buffer("epochs", torch.tensor(0))

            def trainer(*losses):
                remaining = list(losses)

                def train_one_epoch():
                    with torch.no_grad():
                        model.weight += 1
                        model.epochs += 1
                    return remaining.pop(0)

                return train_one_epoch
        """,
        cases=[
            "keep_best(model, trainer(0.9, 0.4, 0.7), 3)\nmodel.weight.tolist()  # grows by 1 an epoch",
            (
                "keep_best(model, trainer(0.5, 0.6, 0.2, 0.3), 4)\nmodel.epochs.item()  # a buffer",
                "The buffers have to come back too, from the best epoch of all.",
            ),
            (
                "keep_best(model, trainer(0.4, 0.9, float('inf')), 3)\nmodel.weight.tolist()",
                "Here the first epoch is the best, and the last one diverges.",
            ),
        ],
        random_cases=[
            "keep_best(model, trainer(*<<shuffled([0.5, 1.5, 2.5, 3.5, 4.5])>>), 5)\nmodel.weight.tolist()"
        ],
        hints=(
            "Whose storage do the tensors in `best` use?",
            "Copy every tensor of the state dict, with `clone()` or with `copy.deepcopy`.",
        ),
        mistakes={
            "The last weights stay. A state dict uses the model's storage, even when detached. Clone it.": (
                "value.clone()",
                "value.detach()",
            ),
            "`best_loss` stays infinite, so every epoch counts as a new best. Update it too.": (
                "best_loss, best = loss, ",
                "best = ",
            ),
            "The parameters are restored, but the buffers are still those of the last epoch.": """
                def keep_best(model, train_one_epoch, epochs):
                    best_loss, best = float("inf"), None
                    for _ in range(epochs):
                        loss = train_one_epoch()
                        if loss < best_loss:
                            best_loss = loss
                            best = {key: value.clone() for key, value in model.named_parameters()}
                    model.load_state_dict(best, strict=False)
            """,
        },
    ),
    Build(
        "load_state_dict",
        module="edugrad.nn.state",
        names="load_state_dict",
        starter='''
            def load_state_dict(module, state_dict, strict=True, assign=False):
                """Copy values into the tensors that the module already has."""
                refuse_unsupported("load_state_dict", assign=assign)  # edugrad has no assign=True
                ...
        ''',
        setup="""
            model = torch.nn.Sequential(torch.nn.Linear(3, 2))
            model.register_buffer("steps", torch.tensor(0))
            weight = model[0].weight
            saved = {"steps": torch.tensor(7), "0.weight": torch.ones(2, 3), "0.bias": torch.ones(2)}
            partial = {"0.bias": torch.ones(2), "extra": torch.ones(1)}
        """,
        cases=[
            "model.load_state_dict(saved)\nmodel[0].weight.tolist(), model.steps.item()",
            (
                "model.load_state_dict(saved)\nmodel[0].weight is weight, weight.is_leaf, "
                "weight.requires_grad",
                "The module keeps its own tensors, and they stay leaves that require grad.",
            ),
            (
                "model.load_state_dict(saved)\nsaved['0.weight'].zero_()\nweight.tolist()",
                "The module must share no storage with what was given.",
            ),
            ("model.double().load_state_dict(saved)\nweight.dtype", "The module's tensors keep their dtype."),
            (
                "tuple(model.load_state_dict(saved))",
                "The result is `IncompatibleKeys` of two lists, even when both are empty.",
            ),
            (
                "tuple(model.load_state_dict(partial, strict=False)), model[0].bias.tolist()",
                "With `strict=False` the keys that fit are loaded, and the missing and unexpected ones "
                "returned.",
            ),
            (
                """
                try:
                    model.load_state_dict(partial)
                except RuntimeError:
                    pass
                model[0].bias.tolist()  # as it was
            """,
                "When loading fails, nothing may have changed: check before you copy.",
            ),
        ],
        errors=[
            (
                "load_state_dict(model, partial)",
                "With `strict=True`, which is the default, a missing or unexpected key is an error.",
            ),
            (
                "model.load_state_dict({'0.weight': torch.ones(1, 3)}, strict=False)",
                "A wrong shape is an error even with `strict=False`.",
            ),
            (
                "model.load_state_dict(saved, assign=True)",
                "The given line with `refuse_unsupported` has to stay.",
            ),
        ],
        random_cases=[
            "keys = model.load_state_dict({'0.bias': torch.tensor(<<floats(2)>>), "
            "<<f'key{integer(0, 99)}'>>: weight}, strict=False)\n"
            "tuple(keys), model[0].bias.tolist()"
        ],
        hints=(
            "Start from `own = dict(named_state(module))`, and compare its keys with those given.",
            "Call `check_fit` before you write anything. Then `copy_` each given value, under `no_grad()`.",
        ),
        mistakes={
            "Assigning to `.data` shares the given storage and takes its dtype. Use `copy_`.": (
                "tensor.copy_(state_dict[key])",
                "tensor.data = state_dict[key]",
            ),
            "A parameter is a leaf that requires grad, so write to it under `no_grad()`.": (
                "with no_grad():",
                "if True:",
            ),
            "With `strict=False`, missing and unexpected keys are returned, not raised.": (
                "keys if strict else IncompatibleKeys([], [])",
                "keys",
            ),
            "The two lists are swapped. Missing keys are the module's own that were not given.": (
                "return keys",
                "return IncompatibleKeys(*keys[::-1])",
            ),
        },
    ),
    Fix(
        "swap_every_relu",
        starter="""
            from edugrad import nn


            def swap_relus(model):
                for module in model.modules():
                    if isinstance(module, nn.ReLU):
                        module = nn.Tanh()
        """,
        solution="""
            from edugrad import nn


            def swap_relus(model):
                for parent in list(model.modules()):
                    for name, child in list(parent._modules.items()):
                        if isinstance(child, nn.ReLU):
                            setattr(parent, name, nn.Tanh())
        """,
        setup="""
            nn = torch.nn
            flat = nn.Sequential(nn.Linear(2, 3), nn.ReLU())
            nested = nn.Module()
            nested.act, nested.blocks = nn.ReLU(), nn.ModuleList([nn.Sequential(nn.ReLU(), nn.Sigmoid())])
            relu = nn.ReLU()
            one_relu_twice = nn.Sequential(relu, nn.Linear(2, 2), relu)
        """,
        cases=[
            "swap_relus(flat)\nflat",
            (
                "linear = flat[0]\nswap_relus(flat)\nflat[0] is linear",
                "The other layers have to stay the same objects.",
            ),
            (
                "swap_relus(nested)\nnested",
                "This model has ReLUs at several depths, and not only in a `Sequential`.",
            ),
            (
                "swap_relus(one_relu_twice)\none_relu_twice",
                "This model uses one ReLU in two places, and the named walks give it only once.",
            ),
        ],
        random_cases=[
            "model = nn.Sequential(*(getattr(nn, kind)() for kind in <<shuffled(['ReLU', 'ReLU', "
            "'Sigmoid', 'Flatten'])>>))\n"
            "swap_relus(nn.Sequential(model))\n"
            "model"
        ],
        hints=(
            "Assigning to a loop variable changes no module. Whose `_modules` holds the ReLU?",
            "For each module, go through its `_modules.items()`, and use `setattr(parent, name, ...)`.",
        ),
        mistakes={
            "A dotted name is a path, and no key of `_modules`. Set the child on its own parent.": """
                def swap_relus(model):
                    for name, module in list(model.named_modules(remove_duplicate=False)):
                        if isinstance(module, nn.ReLU):
                            model._modules[name] = nn.Tanh()
            """,
            "That replaces only the model's own children. Do the same in every module below it.": (
                "list(model.modules())",
                "[model]",
            ),
            "The named walks skip a module that they have met, so a shared ReLU is replaced only once.": (
                "parent._modules.items()",
                "parent.named_children()",
            ),
        },
    ),
]

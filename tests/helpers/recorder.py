"""Subclasses that override every method that PyTorch's class has, and note each call."""

import inspect

# People override these although their names begin with an underscore. PyTorch's other private methods are its
# own business, and so are the special methods that Python calls when it sees fit, such as `__len__`.
UNDERSCORED = """
__call__ __repr__ __getstate__ __setstate__ __iter__ __getitem__ __setitem__ __delitem__ __getitems__ __init__
_apply _get_name _save_to_state_dict _load_from_state_dict _reset_parameters _conv_forward _check_input_dim
_fill_padding_idx_with_zero _sa_block _mha_block _ff_block _get_closed_form_lr
"""
EXTRA_STATE = ("get_extra_state", "set_extra_state")


class Recorder:
    def __init__(self, skipped=()):
        self.calls, self.skipped, self.names = [], set(skipped), {}

    def subclass(self, base, like):
        """A subclass of `base` that overrides each method of `like`, the same class in PyTorch."""
        methods = [
            name
            for name in dir(like)
            if inspect.isfunction(inspect.getattr_static(like, name))
            and (not name.startswith("_") or name in UNDERSCORED.split())
            and name not in self.skipped
        ]
        return type(base.__name__, (base,), {name: self.override(base, name) for name in methods})

    def override(recorder, base, name):
        def method(self, *args, **kwargs):
            # An override has a signature of its own, so it matters which arguments come by name.
            given = ", ".join(["_"] * len(args) + sorted(kwargs))
            recorder.calls.append(f"{recorder.name_of(self)}.{name}({given})")
            if name in EXTRA_STATE:  # the base class has none to give or take
                return None
            return getattr(base, name)(self, *args, **kwargs)

        return method

    def name_of(self, instance):
        """Its class, and which instance it is. They are all kept, so that no id is used twice."""
        name = f"{type(instance).__name__}#{len(self.names)}"
        return self.names.setdefault(id(instance), (name, instance))[0]

    def run(self, lines, scope):
        """For each line of code, the calls that it caused."""
        found = {}
        for line in lines:
            self.calls = found[line] = []
            exec(line, scope)
        self.calls = []
        return found

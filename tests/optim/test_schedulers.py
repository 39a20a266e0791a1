"""Every scheduler sets PyTorch's rates, step by step, and resumes from either library's state."""

import copy

import pytest
import torch

import edugrad
from tests.helpers.libraries import on_both
from tests.helpers.programs import table

pytestmark = pytest.mark.filterwarnings("ignore")

SINGLE = """
StepLR(o, 3, 0.5)
MultiStepLR(o, [0, 2, 2, 7], 0.5)
ExponentialLR(o, 0.9)
ConstantLR(o, 0.25, 4)
LinearLR(o, 0.1, 0.8, 6)
LinearLR(o, 1.0, 0.0, 5)
CosineAnnealingLR(o, 4, eta_min=0.01)
LambdaLR(o, lambda t: 1 / (t + 2))
CosineAnnealingWarmRestarts(o, 3)
CosineAnnealingWarmRestarts(o, 2, 2, 0.01)
OneCycleLR(o, [1.0, 2.0], 14, base_momentum=[0.5, 0.6])
OneCycleLR(o, 1.0, epochs=3, steps_per_epoch=5, anneal_strategy="linear", three_phase=True)
OneCycleLR(o, 1.0, 14, pct_start=0.5, cycle_momentum=False, div_factor=3, final_div_factor=2)
"""
OTHERS = """
ReduceLROnPlateau(o, patience=1, cooldown=2, factor=0.5, min_lr=[0.04, 0])
ReduceLROnPlateau(o, "max", patience=0, threshold=0.6, threshold_mode="abs", eps=1e-3)
ReduceLROnPlateau(o, patience=1, threshold=0.3)
ChainedScheduler([ExponentialLR(o, 0.9), StepLR(o, 2), ConstantLR(o), LinearLR(o), CosineAnnealingLR(o, 5)])
SequentialLR(o, [LinearLR(o, 0.1, total_iters=3), CosineAnnealingLR(o, 5), ExponentialLR(o, 0.5)], [3, 9])
SequentialLR(o, [ConstantLR(o), CosineAnnealingWarmRestarts(o, 3), LambdaLR(o, lambda t: t + 1)], [2, 8])
SequentialLR(o, [ChainedScheduler([ConstantLR(o), ExponentialLR(o, 0.5)]), MultiStepLR(o, [2])], [4])
SequentialLR(o, [LinearLR(o), StepLR(o, 2)], [0])
ChainedScheduler([SequentialLR(o, [ConstantLR(o), StepLR(o, 2)], [3]), ExponentialLR(o, 0.9)])
"""
METRICS = [5, 4, 4, 4.5, 3.9, 6, 6, 6, 2, 2, 7, 2, float("nan")]


class Run:
    def __init__(self, lib, source, optimizer="SGD"):
        groups = [{"params": [lib.ones(1, requires_grad=True)], "lr": lr} for lr in (0.1, 0.5)]
        self.lib, self.optimizer = lib, getattr(lib.optim, optimizer)(groups)
        self.schedule(source)

    def schedule(self, source):
        self.scheduler = eval(source, {**vars(self.lib.optim.lr_scheduler), "o": self.optimizer})

    def settings(self):
        found = list(self.scheduler.get_last_lr())
        for group in self.optimizer.param_groups:
            found += [group["lr"], *group.get("betas", [group.get("momentum")])]
        return found

    def steps(self, metrics):
        found = self.settings()
        for metric in metrics:
            self.scheduler.step(*[metric] * ("Plateau" in type(self.scheduler).__name__))
            found += self.settings()
        return found


def close_to(values):
    return pytest.approx(values, rel=1e-9, abs=1e-15)


@pytest.mark.parametrize("optimizer", ["SGD", "Adam"])
@pytest.mark.parametrize("source", table(SINGLE) + table(OTHERS))
def test_each_step_is_pytorchs(source, optimizer):
    ours, theirs = (Run(lib, source, optimizer).steps(METRICS) for lib in (edugrad, torch))
    assert ours == close_to(theirs)


@pytest.mark.parametrize("source", table(SINGLE) + table(OTHERS))
def test_a_run_resumes_from_either_librarys_state(source, tmp_path):
    for saver, loader in ((edugrad, edugrad), (torch, edugrad), (edugrad, torch)):
        first, second = Run(saver, source), Run(loader, source)
        first.steps(METRICS[:5])
        saved = copy.deepcopy([first.optimizer.state_dict(), first.scheduler.state_dict()])
        if loader is edugrad:
            saver.save(saved, tmp_path / "run.pt")
            saved = edugrad.load(tmp_path / "run.pt")
        second.optimizer.load_state_dict(saved[0])
        second.scheduler.load_state_dict(saved[1])
        assert second.steps(METRICS[5:]) == close_to(first.steps(METRICS[5:]))


@pytest.mark.parametrize("source", table(SINGLE))
def test_jumping_to_an_epoch_and_resuming_by_last_epoch(source):
    def rates(lib):
        run = Run(lib, source)
        for epoch in (6, 2, None, 7.5 if "Restarts" in source else 7, None, 0, 3):
            run.scheduler.step(epoch)
            yield from run.settings()
        run.schedule(source[:-1] + ", last_epoch=3)")
        yield from run.steps(METRICS[:5])

    assert list(rates(edugrad)) == close_to(list(rates(torch)))


@on_both
def test_a_callable_objects_attributes_are_saved(lib):
    class Factor:
        def __call__(self, epoch):
            return self.value

    def scheduler(value):
        factor = Factor()
        factor.value = value
        return lib.optim.lr_scheduler.LambdaLR(lib.optim.SGD([lib.ones(1, requires_grad=True)], 1.0), factor)

    resumed = scheduler(9.0)
    resumed.load_state_dict(scheduler(0.5).state_dict())
    resumed.step()
    assert resumed.get_last_lr() == [0.5]


MISTAKES = """
LinearLR(o, 0.0)
LinearLR(o, 0.5, 2.0)
ConstantLR(o, 2.0)
LambdaLR(o, [abs])
CosineAnnealingWarmRestarts(o, 0)
CosineAnnealingWarmRestarts(o, 2, 1.5)
CosineAnnealingWarmRestarts(o, 2).step(-1)
OneCycleLR(o, 1.0)
OneCycleLR(o, [1.0], 10)
OneCycleLR(o, 1.0, 10, pct_start=1.5)
OneCycleLR(o, 1.0, 10, anneal_strategy="cubic")
OneCycleLR(o, 1.0, 10).step(11)
ReduceLROnPlateau(o, "lowest")
ReduceLROnPlateau(o, factor=1.0)
ReduceLROnPlateau(o, min_lr=[0])
SequentialLR(o, [StepLR(o, 1)], [2])
SequentialLR(o, [StepLR(o, 1), ReduceLROnPlateau(o)], [2])
ChainedScheduler([])
"""


@on_both
@pytest.mark.parametrize("source", table(MISTAKES))
def test_bad_settings_are_refused(lib, source):
    with pytest.raises(ValueError):
        Run(lib, source)

"""A sampler draws as it goes, so it may be asked for more indices than memory could hold."""

from itertools import islice

import pytest
import torch

import edugrad

HUGE = 10**13


@pytest.mark.parametrize("workers", [0, 1])
@pytest.mark.parametrize("replacement", [True, False])
def test_the_first_batches_and_the_length_are_pytorchs(replacement, workers):
    def start(lib):
        lib.manual_seed(0)
        sampler = lib.utils.data.RandomSampler(range(10), replacement, HUGE)
        loader = lib.utils.data.DataLoader(range(10), 23, sampler=sampler, num_workers=workers)
        return len(sampler), len(loader), [batch.tolist() for batch in islice(loader, 3)], lib.rand(1).item()

    assert start(edugrad) == start(torch)


@pytest.mark.parametrize("replacement", [True, False])
@pytest.mark.parametrize("count", [5, 32, 70])
def test_a_generator_that_the_loop_shares_is_drawn_from_in_pytorchs_order(replacement, count):
    def draws(lib):
        shared = lib.Generator().manual_seed(1)
        sampler = lib.utils.data.RandomSampler(range(10), replacement, count, shared)
        return [(index, lib.rand(1, generator=shared).item()) for _ in range(2) for index in sampler]

    assert draws(edugrad) == draws(torch)


def test_a_huge_data_set_is_sampled_with_replacement():
    def start(lib):
        lib.manual_seed(0)
        return list(islice(lib.utils.data.RandomSampler(range(HUGE), True), 40))

    assert start(edugrad) == start(torch)


def test_a_huge_weighted_sampler_begins_as_one_that_pytorch_can_hold():
    def start(lib, count):
        lib.manual_seed(0)
        return list(islice(lib.utils.data.WeightedRandomSampler([1, 2, 5], count), 70_000))

    assert start(edugrad, HUGE) == start(torch, 70_000)

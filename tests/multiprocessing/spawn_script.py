"""The patterns of PyTorch's tutorials. It prints the same on PyTorch and under `edugrad run`."""

import os
import signal
import sys
import time

import torch
import torch.distributed as dist
import torch.multiprocessing as mp
from torch.multiprocessing.spawn import ProcessRaisedException

torch.manual_seed(1)  # each spawned process runs this line again
PLACE = "as imported"


def train(rank, world_size, port, results):
    os.environ.update(MASTER_ADDR="localhost", MASTER_PORT=port)
    dist.init_process_group("gloo", rank=rank, world_size=world_size)
    model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(1, 1))
    data = torch.arange(8.0).view(8, 1)
    sampler = torch.utils.data.DistributedSampler(data)
    options = {"num_workers": 1, "multiprocessing_context": "fork"}
    for batch in torch.utils.data.DataLoader(data, 2, sampler=sampler, **options):
        model(batch).square().mean().backward()
    results.put((dist.get_rank(), round(model.module.weight.grad.item(), 3), PLACE))
    dist.barrier()
    dist.destroy_process_group()


def fail(rank, how):
    if rank == 0:
        time.sleep(600)
    if how == "exit":
        sys.exit(3)
    if how == "signal":
        os.kill(os.getpid(), signal.SIGKILL)
    raise KeyError("lost")


if __name__ == "__main__":
    PLACE = "as changed"
    results = mp.get_context("spawn").SimpleQueue()
    print(mp.spawn(train, args=(2, sys.argv[1], results), nprocs=2))
    print(sorted([results.get(), results.get()]))
    forked = [mp.get_context("fork").Process(target=train, args=(r, 2, sys.argv[1], results)) for r in (0, 1)]
    for process in forked:
        process.start()
    for process in forked:
        process.join()
    print([process.exitcode for process in forked], sorted([results.get(), results.get()]))
    for how in ("raise", "exit", "signal"):
        context = mp.start_processes(fail, (how,), nprocs=2, join=False, start_method="fork")
        try:
            while not context.join():
                pass
        except (ProcessRaisedException, mp.ProcessExitedException) as error:
            lines = str(error).strip().splitlines()
            print(type(error).__name__, lines[0], lines[-1], error.error_pid == context.pids()[1])
            print(error.error_index, getattr(error, "exit_code", "-"), getattr(error, "signal_name", "-"))
        print([process.is_alive() for process in context.processes])

"""Data-parallel least squares with a Shampoo-like preconditioner, with one process for each GPU.

    torchrun --standalone --nproc-per-node=gpu data_parallel.py

Each process works on its own GPU and on its share of the cores, and Starla needs no setting for that.
"""

import os

import starla
import torch
import torch.distributed as dist


def main() -> float:
    has_gpus = torch.cuda.is_available()
    device = torch.device("cuda", int(os.environ["LOCAL_RANK"])) if has_gpus else torch.device("cpu")
    if has_gpus:
        torch.cuda.set_device(device)
    dist.init_process_group("nccl" if has_gpus else "gloo")

    torch.manual_seed(0)
    truth = torch.randn(64, 8, dtype=torch.float64, device=device)
    torch.manual_seed(1 + dist.get_rank())
    x = torch.randn(512, 64, dtype=torch.float64, device=device) * torch.logspace(0, 2, 64, device=device)
    y = x @ truth

    weights = torch.zeros_like(truth)
    statistics = x.T @ x
    dist.all_reduce(statistics)
    root = starla.powm(statistics, -0.5)
    for _ in range(3):
        gradient = x.T @ (x @ weights - y)
        dist.all_reduce(gradient)
        weights -= root @ (root @ gradient)

    dist.destroy_process_group()
    return float((weights - truth).abs().max())


if __name__ == "__main__":
    print(f"process {os.environ['LOCAL_RANK']} is off by {main():.1e}")

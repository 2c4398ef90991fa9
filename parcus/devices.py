"""Choosing where torch computes."""

import torch


def resolve_device(name: str) -> torch.device:
    """`auto` takes CUDA or Apple's MPS where present, and the CPU otherwise."""
    present = ["cpu"]
    if torch.backends.mps.is_available():
        present.append("mps")
    if torch.cuda.is_available():
        present += [f"cuda:{i}" for i in range(torch.cuda.device_count())] + ["cuda"]
    if name == "auto":
        return torch.device(present[-1])
    if name not in present:
        raise ValueError(f"No device {name!r} here. Valid devices: auto, {', '.join(present)}.")
    return torch.device(name)

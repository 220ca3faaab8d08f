"""Scores Starla against the fastest right peer, on shapes that are drawn from a seed."""

import argparse
import itertools
import json
import math
import random
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import torch
from drawn_report import Cell, Results, plot_of, table_of
from drawn_routines import ROUTINES, Call, Routine
from side_by_side import BIN, replace_table, timed
from torch import Tensor


@dataclass(frozen=True)
class Family:
    edges: tuple[int, ...]
    """Each routine and type draws one order between each two of them."""
    entries: int = 0
    """Of a whole batch, or 0 for single matrices."""
    device: str = "cuda"
    allowance: float = 0.25e-3
    """The seconds that a peer is charged for not validating its input and its result."""


FAMILIES = {
    "batch": Family((2, 8, 32, 128, 512, 1536), 2**23),
    "middle": Family((384, 1024, 2048, 4096)),
    "large": Family((4096, 12288)),
    "cpu-batch": Family((2, 8, 32, 256), 2**19, "cpu", 0.5e-3),
}
TYPES = {"f32": torch.float32, "f64": torch.float64, "c64": torch.complex64, "c128": torch.complex128}


def shapes_of(family: Family, routine: Routine, draw: random.Random) -> Iterator[tuple[int, ...]]:
    for low, high in itertools.pairwise(family.edges):
        n = round(math.exp(draw.uniform(math.log(low), math.log(high))))
        m = 3 * n if routine.may_be_tall and draw.random() < 1 / 3 else n
        yield (min(max(family.entries // (m * n), 8), 30000), m, n) if family.entries else (m, n)


def is_right(routine: Routine, a: Tensor, results: Tensor | tuple[Tensor, ...]) -> bool:
    """It judges up to 16 members, in FP64."""
    limit = 30 * math.sqrt(a.shape[-2] + 8) * torch.finfo(a.dtype).eps
    some = slice(None, None, -(-len(a) // 16)) if a.ndim == 3 else slice(None)
    operands = (a, results) if isinstance(results, Tensor) else (a, *results)
    wide, *factors = (x[some].to(torch.complex128 if x.is_complex() else torch.float64) for x in operands)
    probes = torch.randn(a.shape[-1], 4, dtype=wide.dtype, device=a.device)
    norm = torch.linalg.matrix_norm
    return all((norm(x - y) <= limit * norm(y)).all() for x, y in routine.equations(wide, probes, *factors))


def seconds_of(call: Call, routine: Routine, a: Tensor) -> float | None:
    """None for a call that fails or is wrong."""
    wait = torch.cuda.synchronize if a.is_cuda else lambda: None
    try:
        seconds, results = timed(lambda: call(a), 1, wait, patience=1)
        if seconds < 0.01:
            seconds, results = timed(lambda: call(a), 5, wait)
    except (RuntimeError, ValueError) as error:
        print(f"  {error}")
        return None
    return seconds if is_right(routine, a, results) else None


def peer_seconds(call: Call, routine: Routine, a: Tensor) -> float | None:
    """Some peers loop over the members, so a slow one is timed on a part of a large batch."""
    if a.ndim == 3 and len(a) > 256:
        few, more = (seconds_of(call, routine, a[:count]) for count in (16, 64))
        if few and more and more > 3 * few and more * len(a) / 64 > 0.3:
            return more * len(a) / 64
    return seconds_of(call, routine, a)


def measure(family: Family, name: str, kind: str, shape: tuple[int, ...]) -> Cell:
    routine = ROUTINES[name]
    a = routine.input_from(torch.randn(shape, dtype=TYPES[kind], device=family.device))
    ours = seconds_of(routine.call, routine, a)
    peers = {peer: peer_seconds(call, routine, a) for peer, call in routine.peers(a).items()}
    fastest = min(filter(None, peers.values()), default=None)
    score = 0 if ours is None else fastest and (fastest + family.allowance) / ours
    return {"routine": name, "type": kind, "shape": shape, "seconds": ours, "peers": peers, "score": score}


def machine_of(family: Family) -> str:
    device = torch.cuda.get_device_name() if family.device == "cuda" else f"{torch.get_num_threads()} cores"
    return f"{device}, against PyTorch {torch.__version__}"


def measure_family(name: str, results: Results, arguments: argparse.Namespace) -> None:
    """Adds the cells that `results` lacks."""
    family = FAMILIES[name]
    if results.get(name, {}).get("seed") != arguments.seed:
        results[name] = {"seed": arguments.seed, "machine": machine_of(family), "cells": {}}
    cells = results[name]["cells"]
    for routine, kind in itertools.product(arguments.routines, arguments.types):
        measure(family, routine, kind, (8, 40, 40) if family.entries else (200, 200))  # loads the libraries' kernels
        draw = random.Random(f"{arguments.seed} {name} {routine} {kind}")
        for shape in shapes_of(family, ROUTINES[routine], draw):
            title, seed = f"{routine} {kind} {'x'.join(map(str, shape))}", draw.getrandbits(32)
            if title in cells:
                continue
            torch.manual_seed(seed)
            cell = cells[title] = measure(family, routine, kind, shape)
            torch.cuda.empty_cache()
            times = {"Starla": cell["seconds"], **cell["peers"]}
            listed = (f"{side} {1e3 * (seconds or math.nan):.2f} ms" for side, seconds in times.items())
            print(f"{name} {title:<28}score {cell['score'] or 0:7.2f}", *listed, sep="   ", flush=True)
            arguments.results.write_text(json.dumps(results))


def main() -> None:
    parser = argparse.ArgumentParser(prog="./run bench drawn", description=__doc__)
    parser.add_argument(
        "families", nargs="*", metavar="FAMILY", help=f"of {', '.join(FAMILIES)}; none measures nothing"
    )
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--routines", nargs="+", choices=ROUTINES, default=list(ROUTINES))
    parser.add_argument("--types", nargs="+", choices=TYPES, default=list(TYPES))
    parser.add_argument(
        "--results", type=Path, default=BIN.parent / "drawn.json", help="the cells in this file are not measured again"
    )
    parser.add_argument("--docs", type=Path, help="the folder of the manual, whose table and picture are rewritten")
    arguments = parser.parse_args()
    for name in arguments.families:
        if name not in FAMILIES:
            parser.error(f"{name} is none of {', '.join(FAMILIES)}")
        if FAMILIES[name].device == "cuda" and not torch.cuda.is_available():
            parser.error(f"the family {name} needs a GPU")
    results = json.loads(arguments.results.read_text()) if arguments.results.exists() else {}
    if not results and not arguments.families:
        parser.error(f"{arguments.results} holds no results, so name a family to measure")
    warnings.simplefilter("ignore")
    for name in arguments.families:
        measure_family(name, results, arguments)
    results = {name: results[name] for name in FAMILIES if name in results}
    print("\nThe geometric mean of the scores, and the least:", table_of(results), sep="\n\n")
    if arguments.docs:
        replace_table(arguments.docs / "benchmarks.md", "drawn", table_of(results))
        (arguments.docs / "drawn-shapes.svg").write_text(plot_of(results))


if __name__ == "__main__":
    main()

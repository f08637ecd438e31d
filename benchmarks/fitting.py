"""Time cross-validated paths beside glmstar (glmnet) and adelie, on one thread, and check the objectives.

python -m benchmarks.fitting [WORKLOAD ...] [--loss logistic] [--seed 0] [--l1-ratio 1]
python -m benchmarks.fitting tall --cores      # one core against two, by the clock: needs an idle machine
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
from itertools import product
from typing import Any

from benchmarks.environments import peer_python
from benchmarks.fitting_workloads import SHAPES, parse_shape

PEERS = {"glmstar": ["glmstar==0.6.0"], "adelie": ["adelie==1.1.52", "numpy<2"]}
SAME_OBJECTIVE = 1e-6
TOLERANCES = (1e-7, 3e-8, 1e-8, 1e-9)  # the peers' default, then tighter until they reach our objective


def measure(
    solver: str, job: dict[str, Any], layout: str = "sparse", threads: int = 1, tolerance: float = 1e-7
) -> dict[str, float]:
    python = peer_python(solver, *PEERS[solver]) if solver in PEERS else sys.executable
    limits = {"OMP_NUM_THREADS": str(threads), "OPENBLAS_NUM_THREADS": "1"}
    request = json.dumps({"solver": solver, "layout": layout, "tolerance": tolerance, **job})
    command = [str(python), "-m", "benchmarks.fitting_solvers", request]
    output = subprocess.check_output(command, env=os.environ | limits, text=True)
    result: dict[str, float] = json.loads(output.splitlines()[-1])
    return result


def against_peers(job: dict[str, Any]) -> tuple[float, bool]:
    """Print one row. Returns the speed-up over the fastest peer, and whether our objective is as low."""
    ours, peers = measure("baseliner", job), {}
    levels = parse_shape(job["shape"])[2]
    layouts = ["dense"] if not levels else ["sparse"] if max(levels) > 20 else ["sparse", "dense"]
    # adelie's softmax penalises a column's classes as one group, which is a different problem.
    for peer, layout in product(["glmstar"] if job["loss"] == "softmax" else PEERS, layouts):
        for tolerance in TOLERANCES:
            result = measure(peer, job, layout, tolerance=tolerance)
            if result["objective"] <= ours["objective"] + SAME_OBJECTIVE:
                break
        peers[f"{peer} ({layout}, {tolerance:g})"] = result
    ratio = min(peer["cpu"] for peer in peers.values()) / ours["cpu"]
    excess = ours["objective"] - min(peer["objective"] for peer in peers.values())
    times = "  ".join(f"{name} {peer['cpu']:.3g} s" for name, peer in peers.items())
    print(
        f"{job['shape']:8} {ratio:5.1f}×  objective {excess:+.1e}  ours {ours['cpu']:.3g} s  {times}",
        flush=True,
    )
    return ratio, excess <= SAME_OBJECTIVE


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument(
        "workloads", nargs="*", default=list(SHAPES), help="names, or shapes like 5000x20+8+30"
    )
    parser.add_argument("--loss", choices=["logistic", "squared", "softmax"], default="logistic")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--l1-ratio", type=float, default=1.0)
    parser.add_argument("--correlation", type=float, default=0.5, help="of neighbouring columns")
    parser.add_argument("--cores", action="store_true", help="compare one thread with two, without peers")
    settings = vars(parser.parse_args())
    cores, shapes = settings.pop("cores"), settings.pop("workloads")
    jobs = [{"shape": shape, **settings} for shape in shapes]
    if cores:
        for job in jobs:
            one, two = (measure("baseliner", job, threads=threads)["wall"] for threads in (1, 2))
            print(f"{job['shape']:8} {one / two:5.2f}×  one thread {one:.3g} s  two threads {two:.3g} s")
        return
    ratios, as_low = zip(*map(against_peers, jobs), strict=True)
    print(f"geometric mean {statistics.geometric_mean(ratios):.1f}×, lowest {min(ratios):.1f}×")
    if not all(as_low):
        sys.exit(f"Our objective is more than {SAME_OBJECTIVE} above a peer's.")


if __name__ == "__main__":
    main()

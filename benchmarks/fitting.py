"""Time cross-validated paths beside glmstar (glmnet) and adelie, on one thread, and check the objectives.

python -m benchmarks.fitting      # every loss and workload, then the second core: needs an idle machine
python -m benchmarks.fitting [WORKLOAD ...] [--loss logistic ...] [--seed 0] [--l1-ratio 1]
python -m benchmarks.fitting tall --cores
"""

import argparse
import json
import math
import os
import statistics
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from typing import Any

from benchmarks.environments import peer_python
from benchmarks.fitting_workloads import SHAPES, parse_shape

PEERS = {"glmstar": ["glmstar==0.6.0"], "adelie": ["adelie==1.1.52", "numpy<2"]}
LOSSES = ["logistic", "squared", "softmax"]
SAME_OBJECTIVE = 1e-6
ROUNDS = 5


def run(solver: str, job: dict[str, Any], threads: int = 1, **options: Any) -> dict[str, float]:
    """What `fitting_solvers.measure` returns, from a process in the solver's environment."""
    python = peer_python(solver, *PEERS[solver]) if solver in PEERS else sys.executable
    limits = {"OMP_NUM_THREADS": str(threads), "OPENBLAS_NUM_THREADS": "1"}
    request = json.dumps({"solver": solver, **job, **options})
    command = [str(python), "-m", "benchmarks.fitting_solvers", request]
    output = subprocess.check_output(command, env=os.environ | limits, text=True)
    result: dict[str, float] = json.loads(output.splitlines()[-1])
    return result


def against_peers(job: dict[str, Any]) -> tuple[float, bool]:
    """Print one row. Returns the speed-up over the fastest peer, and whether our objective is as low."""
    ours, fastest, lowest, times = run("baseliner", job), math.inf, math.inf, []
    levels = parse_shape(job["shape"])[2]
    layouts = ["dense"] if not levels else ["sparse"] if max(levels) > 20 else ["dense", "sparse"]
    # adelie's softmax penalises a column's classes as one group, which is a different problem.
    for peer, layout in product(["glmstar"] if job["loss"] == "softmax" else PEERS, layouts):
        limit = 1.1 * fastest + 1  # only the fastest counts, so a slower peer need not finish
        result = run(peer, job, layout=layout, goal=ours["objective"] + SAME_OBJECTIVE, limit=limit)
        if not result:
            times.append(f"{peer} ({layout}) over {limit:.3g} s")
            continue
        fastest, lowest = min(fastest, result["cpu"]), min(lowest, result["objective"])
        times.append(f"{peer} ({layout}, {result['tolerance']:g}) {result['cpu']:.3g} s")
    ratio, excess = fastest / ours["cpu"], ours["objective"] - lowest
    figures = f"{job['shape']:8} {ratio:5.1f}×  objective {excess:+.1e}  ours {ours['cpu']:.3g} s"
    print(figures, *times, sep="  ", flush=True)
    return ratio, excess <= SAME_OBJECTIVE


def second_core(job: dict[str, Any]) -> None:
    """A virtual machine's two cores are not always two, so each round also asks what the machine can give."""

    def wall(threads: int) -> float:
        return run("baseliner", job, threads, goal=None)["wall"]

    with ThreadPoolExecutor(2) as pool:
        rounds = [(wall(1), wall(2), max(pool.map(wall, (1, 1)))) for _ in range(ROUNDS)]
    print("each round:", *(f"{one / two:.2f}×" for one, two, _ in rounds))
    one, two, both = map(min, zip(*rounds, strict=True))
    print(
        f"{job['shape']:8} {one / two:5.2f}×  at best, by the clock: one thread {one:.3g} s, two {two:.3g} s"
    )
    print(f"two separate processes get {2 * one / both:.2f}× from this machine")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("workloads", nargs="*", help="names, or shapes like 5000x20+8+30")
    parser.add_argument("--loss", choices=LOSSES, nargs="+")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--l1-ratio", type=float, default=1.0)
    parser.add_argument("--correlation", type=float, default=0.5, help="of neighbouring columns")
    parser.add_argument("--cores", action="store_true", help="compare one thread with two, without peers")
    settings = vars(parser.parse_args())
    cores, shapes, losses = (settings.pop(name) for name in ("cores", "workloads", "loss"))
    as_low = True
    for loss in [] if cores else losses or LOSSES:
        print(f"{loss} loss, against the fastest peer")
        # The peer would take many minutes over softmax on a million rows.
        usual = [shape for shape in SHAPES if (loss, shape) != ("softmax", "tall")]
        rows = [against_peers({"shape": shape, "loss": loss, **settings}) for shape in shapes or usual]
        ratios = [ratio for ratio, _ in rows]
        as_low &= all(low for _, low in rows)
        print(f"geometric mean {statistics.geometric_mean(ratios):.1f}×, lowest {min(ratios):.1f}×\n")
    if cores or not (shapes or losses):
        for loss, shape in product(losses or ["logistic"], shapes or ["tall"]):
            print(f"{loss} loss, with a second core")
            second_core({"shape": shape, "loss": loss, **settings})
    if not as_low:
        sys.exit(f"Our objective is more than {SAME_OBJECTIVE} above a peer's.")


if __name__ == "__main__":
    main()

"""Reading, typing and profiling a CSV file, beside pandas.read_csv and describe(include="all").

    python -m benchmarks.reading [CASE...]

Each timing is the best of two fresh processes. Imports are not timed, but count towards peak memory.
"""

import argparse
import json
import resource
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

# Rows, columns of decimals, and sets of four other columns: a count, a category, a yes or no, and a date.
CASES = {
    "numbers": (1_000_000, 20, 0),
    "mixed": (1_000_000, 12, 2),
    "fifty": (1_000_000, 50, 0),
    "wide": (72, 7130, 0),
    "long": (10_000_000, 20, 0),
}
CHUNK = 100_000


def write(path: Path, rows: int, decimals: int, sets: int) -> None:
    import numpy as np
    import polars as pl

    random = np.random.default_rng(0)
    with path.open("wb") as file:
        for start in range(0, rows, CHUNK):
            size = min(CHUNK, rows - start)
            columns: dict[str, object] = {
                f"x{index}": random.normal(size=size).round(5) for index in range(decimals)
            }
            for index in range(sets):
                columns[f"calls{index}"] = random.poisson(20, size)
                columns[f"plan{index}"] = random.choice(["basic", "plus", "pro", "family", "trial"], size)
                columns[f"paper{index}"] = random.choice(["Yes", "No"], size)
                columns[f"since{index}"] = np.datetime64("2020-01-01") + random.integers(0, 1500, size)
            pl.DataFrame(columns).write_csv(file, include_header=start == 0)


def measure(reader: str, path: Path) -> dict[str, float]:
    if reader == "pandas":
        import pandas as pd
    else:
        from baseliner.ingest.reader import read_table

    wall, cpu = time.perf_counter(), time.process_time()
    if reader == "pandas":
        pd.read_csv(path).describe(include="all")
    else:
        read_table(path, path.name)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (
        1024**2 if sys.platform == "darwin" else 1024
    )
    return {"wall": time.perf_counter() - wall, "cpu": time.process_time() - cpu, "peak": peak}


def in_new_process(*arguments: object) -> str:
    command = [sys.executable, "-m", "benchmarks.reading", "--child", *map(str, arguments)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def compare(case: str, repeats: int) -> None:
    with TemporaryDirectory() as folder:
        path = Path(folder) / "table.csv"
        in_new_process("write", path, case)  # a child inherits the peak memory of its parent
        runs: dict[str, list[dict[str, float]]] = {"baseliner": [], "pandas": []}
        for _ in range(repeats):
            for reader, results in runs.items():
                results.append(json.loads(in_new_process(reader, path, case)))
    for reader, results in runs.items():
        wall, cpu, peak = (min(result[key] for result in results) for key in ("wall", "cpu", "peak"))
        print(f"{case:8} {reader:10} {wall:6.2f} s  {cpu:6.2f} CPU s  {peak:6.0f} MB", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", help=f"any of {', '.join(CASES)}; all by default")
    parser.add_argument("--repeats", type=int, default=2)
    parser.add_argument("--child", nargs=3, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.child is None:
        for case in arguments.cases or CASES:
            compare(case, arguments.repeats)
    elif arguments.child[0] == "write":
        write(Path(arguments.child[1]), *CASES[arguments.child[2]])
    else:
        print(json.dumps(measure(arguments.child[0], Path(arguments.child[1]))))


if __name__ == "__main__":
    main()

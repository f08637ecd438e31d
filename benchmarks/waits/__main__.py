"""Every wait, the longest first.

python -m benchmarks.waits                       # all interfaces, on 2,000, 30,000 and 300,000 rows
python -m benchmarks.waits http cli --rows 5000  # some of them
"""

import argparse
import os
import tempfile
from pathlib import Path

from benchmarks.waits import browser, cli, http, python
from benchmarks.waits.loans import write_files
from benchmarks.waits.watch import Watch

INTERFACES = {"python": python, "cli": cli, "http": http, "browser": browser}
SIZES = [2000, 30_000, 300_000]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("interfaces", nargs="*", metavar="INTERFACE", help=", ".join(INTERFACES))
    parser.add_argument("--rows", type=int, nargs="+", default=SIZES)
    parser.add_argument("--seed", type=int, default=0, help="Each seed gives another table.")
    arguments = parser.parse_args()
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    waits: dict[tuple[str, str], dict[int, float]] = {}
    for rows in arguments.rows:
        with tempfile.TemporaryDirectory() as folder:
            files = write_files(Path(folder), rows, arguments.seed)
            for name in arguments.interfaces or INTERFACES:
                watch = Watch(f"{name}, {rows:,} rows")
                INTERFACES[name].use(watch, files, Path(folder, name))
                for feature, seconds in watch.seconds.items():
                    waits.setdefault((feature, name), {})[rows] = seconds
    print(f"{'Seconds':<44}{'':<9}" + "".join(f"{rows:>10,}" for rows in arguments.rows))
    for (feature, name), seconds in sorted(waits.items(), key=lambda wait: -max(wait[1].values())):
        print(f"{feature:<44}{name:<9}" + "".join(f"{figure:>10.3f}" for figure in seconds.values()))


main()

"""Seeded faults against a dashboard and its workers, under jobs, scoring, batches and backups.

python -m benchmarks.faults --site embedded --jobs 160 --faults 40 --backups 8
"""

import argparse

from benchmarks.faults.sites import SITES
from benchmarks.faults.trial import trial

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument(
    "--site", choices=SITES, default="servers", help="SQLite and a folder, or PostgreSQL, Redis and S3"
)
for option, default in (("--jobs", 144), ("--faults", 36), ("--backups", 6), ("--seed", 0)):
    parser.add_argument(option, type=int, default=default)
given = parser.parse_args()
kinds = SITES[given.site].FAULTS
plan = [kinds[number % len(kinds)] for number in range(given.faults)]
violations, figures = trial(given.site, plan, given.jobs, given.backups, given.seed)
for name, count in sorted(figures.items()):
    print(f"{count:>9,}  {name}")
print(*violations, f"{len(violations)} violations", sep="\n")
raise SystemExit(bool(violations))

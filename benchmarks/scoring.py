"""Scoring beside the exported scikit-learn pipeline's `predict_proba`, each on its own typed frame.

python -m benchmarks.scoring
"""

import io
import os
import tempfile
import timeit

import joblib
import numpy as np
import pandas as pd

from baseliner.decisions.records import PromotionRequest
from baseliner.ingest.records import ReadOptions
from baseliner.services.core.attempts import Direct
from baseliner.services.core.workspace import open_workspace
from baseliner.services.data.sample import churn_table
from baseliner.services.deployment.exports import export_run
from baseliner.services.deployment.live import require_live
from baseliner.services.deployment.promotions import promote
from baseliner.services.deployment.scoring import score_frame
from baseliner.services.training.trainings import train_file
from baseliner.settings import Settings


def best_ms(work, rows):
    number = 100 if rows == 1 else 1
    return 1000 * min(timeit.repeat(work, number=number, repeat=5)) / number


def compare(workspace, rows):
    live, frame = require_live(workspace, "p"), churn_table(rows, seed=1)
    pipeline = joblib.load(io.BytesIO(export_run(workspace, live.promotion.point.run, "joblib").data))
    theirs = pd.DataFrame(frame.to_dict(as_series=False))
    np.testing.assert_allclose(live.model.predict(frame), pipeline.predict_proba(theirs)[:, 1])
    peer = best_ms(lambda: pipeline.predict_proba(theirs), rows)
    ours = best_ms(lambda: live.model.predict(frame), rows)
    whole = best_ms(lambda: score_frame(live, frame), rows)
    print(f"{rows:>9,}{peer:>13.2f}{ours:>10.2f}{peer / ours:>7.1f}×{whole:>24.2f}{peer / whole:>7.1f}×")


def main():
    workspace = open_workspace(Settings.from_environment())
    file, given = (
        io.BytesIO(churn_table(20_000).write_csv().encode()),
        {"target": "churned", "models": ["ridge"]},
    )
    (run,) = train_file(workspace, Direct(workspace), "p", file, "t.csv", ReadOptions(), given).runs
    promote(workspace, Direct(workspace), PromotionRequest(run=run.id, threshold=0.3))
    print("     rows  pipeline ms  score ms   ratio  with decision, reasons   ratio")
    for rows in (1, 1_000_000):
        compare(workspace, rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ["BASELINER_HOME"] = home
        main()

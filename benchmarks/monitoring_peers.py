"""Runs one peer, with its defaults, in its own environment. benchmarks/monitoring.py calls this."""

import json
import sys
import time
import warnings

import pandas as pd


def nannyml():
    import nannyml as nml

    def check(reference, batches, features, chunk):
        chunks = {"chunk_size": chunk or None}
        roles = {
            "y_pred_proba": "score",
            "y_pred": "flagged",
            "y_true": "y",
            "problem_type": "classification_binary",
        }
        drift = (
            nml.UnivariateDriftCalculator(column_names=features, **chunks).fit(reference).calculate(batches)
        )
        estimate = nml.CBPE(metrics=["roc_auc"], **roles, **chunks).fit(reference).estimate(batches)
        parts = [part.filter(period="analysis").to_df() for part in (drift, estimate)]
        alerts = {key[0]: part[key] for part in parts for key in part.columns if key[-1] == "alert"}
        return [[name for name, raised in alerts.items() if raised[n]] for n in parts[0].index]

    return check


def evidently():
    from evidently import Report
    from evidently.presets import DataDriftPreset

    def check(reference, batches, features, chunk):
        found, step = [], chunk or len(batches)
        for start in range(0, len(batches), step):
            run = Report([DataDriftPreset()], include_tests=True).run(
                batches[features][start : start + step], reference[features]
            )
            failed = [test for test in run.dict()["tests"] if test["status"] == "FAIL"]
            found.append([test["metric_config"]["params"].get("column", "table") for test in failed])
        return found

    return check


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    name, folder, chunk = sys.argv[1:]
    check = {"nannyml": nannyml, "evidently": evidently}[name]()
    reference, batches = (pd.read_parquet(f"{folder}/{part}") for part in ("reference", "batches"))
    reference["y"] = reference["y"].astype(int)
    for frame in (reference, batches):
        frame["flagged"] = (frame["score"] >= 0.2).astype(int)
    features, start = [name for name in reference if name.startswith("x")], time.process_time()
    alerts = check(reference, batches.drop(columns="y", errors="ignore"), features, int(chunk))
    print(json.dumps({"cpu": time.process_time() - start, "alerts": alerts}))

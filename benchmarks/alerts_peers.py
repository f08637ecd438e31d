"""One peer's default check of realised AUC, in its own environment. benchmarks/alerts.py calls this."""

import json
import sys
import warnings

import pandas as pd


def nannyml(reference, later):
    import nannyml as nml

    size = round(len(reference) / reference["period"].nunique())
    roles = {"y_pred_proba": "score", "y_true": "y", "problem_type": "classification_binary"}
    calculator = nml.PerformanceCalculator(metrics=["roc_auc"], chunk_size=size, **roles).fit(reference)
    calculator.chunker = nml.CountBasedChunker(later["period"].nunique())
    found = calculator.calculate(later).filter(period="analysis").to_df()
    return [bool(alert) for alert in found["roc_auc", "alert"]]


def evidently(reference, later):
    from evidently import BinaryClassification, DataDefinition, Dataset, Report
    from evidently.metrics import RocAuc

    roles = DataDefinition(classification=[BinaryClassification(target="y", prediction_probas="score")])

    def fails(rows):
        both = (Dataset.from_pandas(one[["y", "score"]], data_definition=roles) for one in (rows, reference))
        return any(
            test["status"] == "FAIL"
            for test in Report([RocAuc()], include_tests=True).run(*both).dict()["tests"]
        )

    return [fails(rows) for _, rows in later.groupby("period")]


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    name, folder, count = sys.argv[1:]
    check = {"nannyml": nannyml, "evidently": evidently}[name]
    cases = (
        [pd.read_parquet(f"{folder}/{n}-{part}") for part in ("reference", "later")]
        for n in range(int(count))
    )
    print(json.dumps([check(*case) for case in cases]))

"""Statistical terms, each with the line that explains it on hover or focus."""

from dash import html

from baseliner.dashboard.components import attributes
from baseliner.modeling.kinds import MODEL_KINDS
from baseliner.modeling.metric_catalog import METRICS

GLOSSARY = {
    "95% interval": "The range in which the score on new rows of the same kind is likely to lie.",
    "cross-validation": "Each row is scored by a model that was fitted without it.",
    "fold": "One part of the rows, scored by a model fitted on the other parts.",
    "holdout": "Rows set aside that play no part in any choice, kept for one final check.",
    "out-of-fold": "Scored by a model that never saw the row in training.",
    "target": "The column that the model predicts.",
    "positive label": "The outcome that you want to catch. Scores are its probability.",
    "snapshot": "A row that describes an id at one time, such as a customer in March. The id comes again.",
    "outcome delay": "The days from a row’s time until its outcome is known.",
    "feature": "A column, or something made from one, that the model predicts from.",
    "penalty": "How hard coefficients are pulled towards zero. More gives a simpler model.",
    "mixing ratio": "The elastic net’s blend: 0 is all ridge, 1 is all lasso.",
    "coefficient": "How much the prediction moves with a feature, the others held fixed.",
    "log-odds": "The logarithm of p / (1 − p): the scale on which a logistic model adds things up.",
    "odds ratio": "What the odds of the positive label are multiplied by. 1 is no effect.",
    "threshold": "A row is flagged when its score is at or above this value.",
    "precision": "Of the rows flagged, the share that really are positive.",
    "recall": "Of the positive rows, the share that are flagged.",
    "f1": "Precision and recall in one figure (their harmonic mean).",
    "support": "The number of rows that really belong to the class.",
    "roc curve": "Positives caught against false alarms raised, at every threshold.",
    "confusion matrix": "Rows counted by what they really were and what the model said.",
    "residual": "The actual value minus the predicted one.",
    "calibration": "Whether rows given a 30% chance turn out positive 30% of the time.",
    "lift": "How many times more positives the top-scored rows hold than rows picked at random.",
    "drift": "A change in a column’s distribution since training.",
    "operating point": "A model, with its threshold and the costs behind it.",
    "leak": "A column that gives the answer away in training, but will not be known when you predict.",
    "baseline": "A simple model that anything more complex has to beat.",
    "challenger": "A more flexible model, tried on the same folds as the baselines.",
    **{kind.label.lower(): kind.explanation for kind in MODEL_KINDS.values()},
}

SCHEMES = {
    "stratified": ("stratified", "Each has the same mix of classes."),
    "shuffled": ("shuffled", "Rows are dealt out at random."),
    "grouped": ("grouped", "The rows of a group stay together."),
    "forward": ("forward-in-time", "A model sees only outcomes known earlier, so early rows get no score."),
}


def term(text: str, explanation: str | None = None) -> html.Span:
    """`text` with its explanation, by default the glossary's for it or for its singular."""
    key = text.lower()
    explanation = explanation or GLOSSARY.get(key) or GLOSSARY[key.removesuffix("s")]
    return html.Span(text, className="term", tabIndex=0, **attributes(aria_description=explanation))


def metric_term(metric: str) -> html.Span:
    return term(METRICS[metric].label, METRICS[metric].explanation)


def folds_term(scheme: str) -> html.Span:
    name, how = SCHEMES[scheme]
    return term(f"{name} folds", f"Parts of the table, each scored by a model fitted without it. {how}")

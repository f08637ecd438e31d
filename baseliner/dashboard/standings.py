"""What several pages say of a run: how it stands against another, and why its scores are in doubt."""

from dash import html

from baseliner.dashboard.components import Tone, badge, card, findings_list
from baseliner.db.runs import Training
from baseliner.modeling.metric_catalog import Standing

STANDINGS: dict[Standing, tuple[str, Tone]] = {
    "better": ("Better", "ok"),
    "worse": ("Worse", "danger"),
    "close": ("Too close to call", "neutral"),
    "unknown": ("Undefined", "neutral"),
}


def standing_badge(standing: Standing) -> html.Span:
    return badge(*STANDINGS[standing])


def dangers_card(training: Training) -> html.Section | None:
    serious = [finding for finding in training.findings if finding.severity == "danger"]
    return card(findings_list(serious), title="Before you trust these figures") if serious else None

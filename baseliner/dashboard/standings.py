"""What several pages say of a run: how it stands, why its scores are in doubt, and what to do next."""

from dash import html

from baseliner.dashboard.components import Tone, badge, card, findings_list, link_button
from baseliner.dashboard.routing import project_url
from baseliner.db.runs import Run, Training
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


def train_again_button(run: Run) -> html.A:
    return link_button("Train again", project_url(run.project, "train", run=run.id))


def threshold_button(run: Run) -> html.A:
    label = "Set a threshold" if run.task == "binary" else "Put it live"
    return link_button(label, project_url(run.project, "runs", run.id, "threshold"), "primary")

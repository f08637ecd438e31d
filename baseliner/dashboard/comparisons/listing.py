"""Which runs the address asks for, and in what order."""

from collections.abc import Sequence
from typing import Any

from msgspec import structs

from baseliner.dashboard.components import empty_state, link_button, tabs
from baseliner.dashboard.routing import Visit, project_url, with_query
from baseliner.db.leaderboard import Filter, Group, Objective
from baseliner.errors import NotFound

ALL = "all"


def chosen_objective(visit: Visit, groups: Sequence[Group]) -> Objective:
    """The one in the address, or else the latest that was trained."""
    asked = {key: visit.query[key] for key in Objective.__struct_fields__ if key in visit.query}
    for group in groups:
        if asked.items() <= structs.asdict(group.objective).items():
            return group.objective
    raise NotFound("No run of this project has the target in the address. Its runs may have been deleted.")


def objective_tabs(visit: Visit, groups: Sequence[Group], current: Objective) -> Any:
    links = {one: with_query(visit.path, **structs.asdict(one)) for one in (g.objective for g in groups)}
    if len(links) < 2:
        return None
    return tabs([(one.label, href) for one, href in links.items()], links[current], "Targets")


def chosen_filter(visit: Visit, groups: Sequence[Group], objective: Objective) -> Filter:
    """Scores on different datasets are not directly comparable, so the latest of `groups` is the default."""
    archived = visit.query.get("show") == "archived"
    dataset = visit.query.get("dataset", min(groups, key=lambda g: g.archived != archived).dataset)
    return Filter(
        **structs.asdict(objective),
        dataset=None if dataset == ALL else dataset,
        tag=visit.query.get("tag"),
        search=visit.query.get("search"),
        archived=archived,
    )


def no_runs(project: str, text: str) -> Any:
    return empty_state(
        "No runs yet", text, link_button("Train models", project_url(project, "train"), "primary")
    )

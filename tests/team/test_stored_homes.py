import json
import shutil

import pytest

from baseliner.db.upgrade import MIGRATIONS
from tests.team.write_home import HOMES, answers, open_client


def assert_holds(found, expected, where="answers"):
    """Later versions may add fields, and other processors may round otherwise."""
    if isinstance(expected, dict):
        for name, value in expected.items():
            assert_holds(found[name], value, f"{where}.{name}")
    elif isinstance(expected, list):
        for position, pair in enumerate(zip(found, expected, strict=True)):
            assert_holds(*pair, f"{where}[{position}]")
    else:
        assert found == (pytest.approx(expected) if isinstance(expected, float) else expected), where


@pytest.mark.parametrize("archive", sorted(HOMES.glob("*.zip")), ids=lambda path: path.stem)
def test_a_home_of_each_released_schema_gives_the_same_runs_and_scores(archive, tmp_path):
    shutil.unpack_archive(archive, tmp_path)
    stored = json.loads(archive.with_suffix(".json").read_text())
    assert_holds(answers(open_client(tmp_path)[0], stored["rows"]), stored["answers"])


def test_the_current_schema_has_a_home():
    assert (HOMES / f"{max(path.name[:4] for path in MIGRATIONS.glob('versions/[0-9]*.py'))}.zip").exists()

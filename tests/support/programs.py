"""Finds the programs that some tests need."""

import os
import shutil
import sys
from pathlib import Path

import pytest

PACKAGES = {"pg_ctl": "postgresql", "weed": "seaweedfs (conda-forge has it)"}
OTHER_NAMES = {"chromium": ["chromium-browser", "google-chrome"], "redis-server": ["valkey-server"]}


def require(name):
    """The program's path. Without it the test is skipped, which in CI counts as a failure."""
    # Debian keeps PostgreSQL's server programs off the PATH.
    folders = [*map(str, sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)), os.environ["PATH"]]
    folders.append(str(Path(sys.prefix, "conda", "bin")))  # where CI puts what it takes from conda-forge
    for candidate in [name, *OTHER_NAMES.get(name, [])]:
        if path := shutil.which(candidate, path=os.pathsep.join(folders)):
            return path
    return pytest.skip(f"{name} is missing: install the package {PACKAGES.get(name, name)}")

"""Each peer gets an environment of its own, since their requirements clash with ours and each other's."""

import os
import subprocess
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent / ".benchmark-envs"
MLFLOW = "mlflow==3.18.0"
NO_TELEMETRY = {"DO_NOT_TRACK": "1", "MLFLOW_DISABLE_TELEMETRY": "true", "NML_DISABLE_USAGE_LOGGING": "1"}


def peer_python(name: str, *requirements: str) -> Path:
    """The interpreter of an environment that holds these requirements. Turns telemetry off."""
    os.environ.update(NO_TELEMETRY)
    python, stamp, wanted = ROOT / name / "bin/python", ROOT / name / "installed", " ".join(requirements)
    if not stamp.exists() or stamp.read_text() != wanted:
        venv.create(ROOT / name, clear=True, with_pip=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", *requirements], check=True)
        stamp.write_text(wanted)
    return python

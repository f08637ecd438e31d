"""Speed beside the peers. Run each as `python -m benchmarks.NAME`."""

import os

for name in [name for name in os.environ if name.startswith("BASELINER_")]:
    del os.environ[name]  # no benchmark may reach the developer's own database

"""Programs that start Ray run in a network of their own, and nothing of them is left afterwards."""

import sys
import time
from pathlib import Path

from soccer_envs.bridges.children import Children


def run_isolated(code, folder, seconds=200):
    script, done = folder / "program.py", folder / "done"
    script.write_text(f"import os\nos.chdir({str(folder)!r})\n{code}\nopen('done', 'w').close()\n")
    settings = [f"PYTHONPATH={Path(__file__).parent.parent}", "RAY_USAGE_STATS_ENABLED=0", "OMP_NUM_THREADS=1"]
    children = Children(["env", *settings, sys.executable, str(script)], private_network=True)
    deadline = time.monotonic() + seconds
    while not children.have_ended and time.monotonic() < deadline:
        time.sleep(0.1)
    output = children.output(6000)
    children.stop()
    assert done.exists(), output
    return output

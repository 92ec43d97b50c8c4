import subprocess
import sys
from pathlib import Path

import pytest

_REPORT = "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"


def peak_megabytes(code):
    """Of a new process that has imported `read_table` and `read_batches`."""
    if not Path("/proc/self/status").exists():
        pytest.skip("needs Linux")
    script = f"from nearkin.tables.reading import read_batches, read_table\n{code}\n{_REPORT}"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return int(done.stdout.split()[-1]) / 1024

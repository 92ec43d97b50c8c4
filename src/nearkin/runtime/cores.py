"""How many cores this process may keep busy."""

import math
import os
from contextlib import suppress
from functools import cache
from pathlib import Path, PurePosixPath


def usable_cores() -> int:
    """The least of the CPU affinity, a container's CPU quota and `OMP_NUM_THREADS`."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    limit = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    if limit.isdecimal() and int(limit) > 0:
        cores = min(cores, int(limit))
    return math.ceil(min(cores, cpu_quota()))


@cache
def cpu_quota(root: str = "/") -> float:
    """In cores: the tightest limit on this process's control group and on those above it."""
    groups, quota = {PurePosixPath("/")}, math.inf
    with suppress(OSError, ValueError):
        for line in Path(root, "proc/self/cgroup").read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if not controllers or "cpu" in controllers.split(","):
                groups |= {PurePosixPath(path), *PurePosixPath(path).parents}
    versions = ("", ["cpu.max"]), ("cpu", ["cpu.cfs_quota_us", "cpu.cfs_period_us"])
    for group in groups:
        for mount, names in versions:
            folder = Path(root, "sys/fs/cgroup", mount, *group.parts[1:])
            with suppress(OSError, ValueError):  # no limit is written as "max", or as -1
                allowed, period = map(int, " ".join((folder / name).read_text() for name in names).split())
                quota = min(quota, allowed / period if allowed > 0 else math.inf)
    return quota

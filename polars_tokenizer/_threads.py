"""How many threads to use. Asking Polars would start its pool, so this follows its rules."""

import os
from pathlib import Path

_CGROUP = Path("/sys/fs/cgroup")
# Files that hold a CPU quota and its period, in cgroup v2 and v1.
_QUOTA_FILES = (("cpu.max",), ("cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"))


def default_thread_limit() -> int:
    """Return the limit that the environment sets, or else the CPUs that this process may use."""
    for variable in ("POLARS_TOKENIZER_THREADS", "POLARS_MAX_THREADS"):
        if value := os.environ.get(variable, "").strip():
            if not value.isdecimal() or int(value) < 1:
                raise ValueError(f"{variable} must be a whole number of at least 1, not {value!r}")
            return int(value)
    cpus = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cpus, _container_quota() or cpus)


def _container_quota() -> int | None:
    for names in _QUOTA_FILES:
        try:
            quota, period = map(int, " ".join((_CGROUP / n).read_text() for n in names).split())
        except (OSError, ValueError):  # Not this version, or a quota of "max".
            continue
        if quota > 0:
            return max(1, quota // period)
    return None

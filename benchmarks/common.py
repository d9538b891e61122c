"""What the benchmarks share: where real data is, and how a time is taken."""

import os
import time
from collections.abc import Callable
from pathlib import Path

DATA = Path(os.environ.get("SEMDSL_DATA", Path(__file__).parents[2] / "shared" / "data"))


def have_data() -> bool:
    """Whether the real data is there. Says so when it is not."""
    if not DATA.is_dir():
        print(f"skipping real data: none in {DATA}; set SEMDSL_DATA")
    return DATA.is_dir()


def best_seconds(work: Callable[[], object], repeats: int = 5) -> float:
    """The shortest of several timed calls, after one that warms up."""
    work()
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)

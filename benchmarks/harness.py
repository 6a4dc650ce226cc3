"""What the benchmarks share: data sets, the peers' environment, timing and tables."""

import os
import subprocess
import sys
import time
from pathlib import Path
from statistics import median

ROOT = Path(__file__).parent.parent
PEERS = [
    "implicit==0.7.3",
    "lenskit==2026.4.0",
    "pandas",
    "scikit-surprise==1.1.5",
    "similaripy==0.7.0",
    "skrecsys==0.9.0",
]
PUBLIC = {
    "movielens-small": "movielens-small/ratings.csv",
    "movielens-100k": "movielens-100k/ratings.csv",
    "movielens-1m": "movielens-1m/ratings.csv",
    "gowalla": "gowalla/train.parquet",
    "beauty": "beauty/train.parquet",
    "taobao": "taobao/train.parquet",
    "online-retail": "online-retail/orders.csv.gz",
    "movietweetings": "movietweetings/ratings.dat",
}
SYNTHETIC = {
    "synthetic-1m": (20_000, 10_000, 1_000_000),
    "synthetic-10m": (100_000, 20_000, 10_000_000),
}


def public_file(name):
    path = Path(os.environ.get("NEARKIN_DATA", "data")) / PUBLIC[name]
    if not path.exists():
        sys.exit(f"There is no {path}. Set NEARKIN_DATA as docs/performance.md says.")
    return path


def data_set(name):
    import nearkin as nk

    if name in SYNTHETIC:
        return nk.synthetic(*SYNTHETIC[name], kind="ratings")
    return nk.read(public_file(name))


def peers_python():
    """NEARKIN_PEERS_PYTHON, or else an environment of the peers' own, made on first use."""
    if given := os.environ.get("NEARKIN_PEERS_PYTHON"):
        return given
    python = ROOT / ".peers/bin/python"
    if not python.exists():
        subprocess.run(["uv", "venv", "--python", "3.13", ROOT / ".peers"], check=True)
    subprocess.run(["uv", "pip", "install", "--quiet", "--python", python, *PEERS], check=True)
    return str(python)


def timed(job, budget=1.5):
    """The median seconds of warm runs, and the job's result. A run of over 8 s counts as warm."""
    times = []
    while len(times) < 4 or (sum(times[1:]) < budget and len(times) < 50):
        start = time.perf_counter()
        result = job()
        times.append(time.perf_counter() - start)
        if sum(times) > 8 and (len(times) > 1 or times[0] > 8):
            break
    return median(times[1:] or times), result


def whole_process(command, **options):
    """The seconds and the peak memory, in bytes, of a command."""
    # A child's peak starts from its parent's size, so a small process stands between.
    measure = (
        "import resource, subprocess, sys, time; start = time.perf_counter();"
        "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
        "print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    done = subprocess.run([sys.executable, "-c", measure, *command], capture_output=True, **options)
    if done.returncode:
        sys.exit(done.stderr.decode())
    seconds, peak = done.stdout.split()
    return float(seconds), int(peak) * (1 if sys.platform == "darwin" else 1024)


def duration(seconds):
    if seconds >= 1000:
        return f"{seconds / 60:.0f} min"
    for unit, size in ("s", 1), ("ms", 1e-3):
        if seconds >= size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds * 1e6:.3g} µs"


def header(*names):
    print()
    row(*names)
    print("|---" * len(names) + "|")


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)

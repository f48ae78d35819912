"""The speed targets, each as a ratio within one run. Linux only. Exits 1 if one is missed.

python -m benchmarks.speed [--rounds N]
"""

import argparse
import compileall
import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

ROOT = Path(__file__).parent.parent


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def resident_kib(pid: int) -> int:
    """Of a process and all below it, since CDK runs in a child Node process."""
    with suppress(OSError):
        own = int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") // 1024
        children = " ".join(task.read_text() for task in Path(f"/proc/{pid}/task").glob("*/children"))
        return own + sum(resident_kib(int(child)) for child in children.split())
    return 0


def measure(arguments: list[str], validator: bool) -> Cost:
    with tempfile.TemporaryDirectory() as output, tempfile.TemporaryFile() as log:
        env = os.environ | {"CDK_OUTDIR": output, "CDK_VALIDATION": str(validator).lower()}
        command = [sys.executable, *(argument.replace("$OUT", output) for argument in arguments)]
        start, peak = time.perf_counter(), 0
        with subprocess.Popen(command, cwd=ROOT, env=env, stdout=log, stderr=log) as process:
            while process.poll() is None:
                peak = max(peak, resident_kib(process.pid))
                time.sleep(0.01)
        seconds = time.perf_counter() - start
        if process.returncode:
            log.seek(0)
            sys.exit(f"{' '.join(command)} failed:\n{log.read().decode()}")
    return Cost(seconds, peak * 1024 / 1e6)


def pools(folder: Path, count: int) -> list[str]:
    kinds: list[dict[str, Any]] = [{"sharing": {"mps": 4}}, {"provisioner": "node-group"}]
    config = {"name": "ml", "region": "us-west-2", "pools": {f"p{n}": kinds[n % 2] for n in range(count)}}
    (path := folder / f"{count}-pools.yaml").write_text(json.dumps(config))
    return ["-m", "eks_gpu", "synth", "-c", str(path), "-o", "$OUT"]


def workloads(folder: Path, count: int) -> list[str]:
    pod = (ROOT / "examples" / "gpu-pod.yaml").read_text()
    text = "---\n".join(pod.replace("gpu-test", f"gpu-test-{number}") for number in range(count))
    (path := folder / f"{count}-workloads.yaml").write_text(text)
    return ["-m", "eks_gpu", "check", str(path)]


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure the speed targets.")
    parser.add_argument("--rounds", type=int, default=5)
    rounds = parser.parse_args().rounds
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        cases = {
            "baseline, validator off": (["benchmarks/baseline_app.py"], False),
            "check": (["-m", "eks_gpu", "check"], False),
            "baseline": (["benchmarks/baseline_app.py"], True),
            "synth": (["app.py"], True),
            "10 pools": (pools(folder, 10), True),
            "100 pools": (pools(folder, 100), True),
            "100 workloads": (workloads(folder, 100), False),
            "1,000 workloads": (workloads(folder, 1000), False),
        }
        compileall.compile_dir(ROOT / "eks_gpu", quiet=1)  # As pip does, and has done for the baseline's CDK.
        measure(*cases["synth"])  # Fills jsii's package cache.
        runs = [{label: measure(*case) for label, case in cases.items()} for _ in range(rounds)]
    cost = {label: Cost(*map(median, zip(*(run[label] for run in runs), strict=True))) for label in cases}
    for label, (seconds, megabytes) in cost.items():
        print(f"{label:<26}{seconds:6.2f} s {megabytes:6.0f} MB")

    def ratio(over: str, under: str) -> float:
        return cost[over].seconds / cost[under].seconds

    targets = [
        ("check / baseline, validator off", ratio("check", "baseline, validator off"), 0.2),
        ("check, MB", cost["check"].megabytes, 100),
        ("synth / baseline, time", ratio("synth", "baseline"), 1.2),
        ("synth / baseline, memory", cost["synth"].megabytes / cost["baseline"].megabytes, 1.2),
        ("100 pools / 10", ratio("100 pools", "10 pools"), 2.5),
        ("1,000 workloads / 100", ratio("1,000 workloads", "100 workloads"), 10),
    ]
    print()
    for label, value, most in targets:
        print(f"{label:<34}{value:6.2f}  at most {most:<4} {'met' if value <= most else 'MISSED'}")
    sys.exit(any(value > most for _, value, most in targets))


if __name__ == "__main__":
    main()

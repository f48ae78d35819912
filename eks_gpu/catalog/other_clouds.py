"""The common NVIDIA machine types of AKS and GKE."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import cache
from typing import Any

from eks_gpu.catalog.files import data
from eks_gpu.catalog.instances import max_mps_clients


@dataclass(frozen=True)
class Machine:
    cloud: str
    """`aks` or `gke`."""
    name: str
    gpu: str
    gpus: int
    """The GPUs that the node sees. A part of one counts as one."""
    portion: Fraction = Fraction(1)
    """How much of a physical GPU each of them is."""
    accelerator: str | None = None
    """GKE's name for the GPU."""
    hyperdisk: bool = False
    """Whether it boots only from Hyperdisk."""
    on_demand: bool = True
    """False when it is sold only as spot, flex-start or through a reservation."""
    partitions: bool = True
    """False when the cloud offers no MIG on it, whatever the GPU can do."""

    @property
    def gpu_memory_mib(self) -> int:
        """Per GPU, as advertised. The driver keeps a little of it."""
        return int(self._model["memory_gb"] * 1024 * self.portion)

    @property
    def max_mps_clients(self) -> int:
        return max_mps_clients(self._model["compute_capability"])

    @property
    def mig_profiles(self) -> Mapping[str, int]:
        """Slices per GPU, by profile."""
        return dict(self._model["mig"]) if self.partitions else {}

    @property
    def _model(self) -> Any:
        return data("other-clouds")["gpus"][self.gpu]


@cache
def machines() -> Mapping[str, Machine]:
    """Every machine type that comes with its GPUs, by lower-case name."""
    found = {}
    for cloud in ("aks", "gke"):
        for series in data("other-clouds")[cloud]:
            facts = {key: value for key, value in series.items() if key != "machines"}
            for name, written in series["machines"].items():
                count = Fraction(written)
                portion = min(count, Fraction(1))
                found[name.lower()] = Machine(cloud, name, gpus=math.ceil(count), portion=portion, **facts)
    return found


def machine(name: str) -> Machine | None:
    """The machine type of this name, in any letter case. None for N1 too, whose name tells of no GPU."""
    return machines().get(name.strip().lower())


def n1_vcpus(name: str) -> int | None:
    """The vCPUs of a GKE N1 machine type, which takes attached GPUs. None for any other name."""
    name = name.strip().lower()
    if match := re.fullmatch(r"n1-(standard|highmem|highcpu)-(1|2|4|8|16|32|64|96)", name):
        return int(match[2]) if match[2] != "1" or match[1] == "standard" else None
    match = re.fullmatch(r"(?:n1-)?custom-([1-9]\d?)-[1-9]\d{2,5}(?:-ext)?", name, re.ASCII)
    return int(match[1]) if match else None


def n1_accelerators() -> Mapping[str, tuple[str, Mapping[int, int]]]:
    """By GKE's name: the GPU model, and for each count of it the most vCPUs that the machine may have."""
    return {
        name: (facts["gpu"], {int(count): vcpus for count, vcpus in facts["max_vcpus"].items()})
        for name, facts in data("other-clouds")["n1"].items()
    }

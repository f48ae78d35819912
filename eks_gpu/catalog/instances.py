"""NVIDIA instance types and what a node of each has to give."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache

from eks_gpu.catalog.files import data


@dataclass(frozen=True)
class MigModel:
    """How one GPU model partitions."""

    key: str
    """Bottlerocket's name for the model."""
    profiles: Mapping[str, int]
    """Slices per GPU, by profile."""
    long_standing: tuple[str, ...]


@dataclass(frozen=True)
class InstanceType:
    name: str
    arch: str
    gpu: str
    gpus: int
    gpu_memory_mib: int
    """Per GPU."""
    compute_capability: float
    vcpus: int
    memory_mib: int
    local_nvme_gb: int
    efa_interfaces: int
    network_cards: int
    interfaces: int
    """Network interfaces that the first card takes."""
    addresses_per_interface: int
    capacity_blocks: bool
    fractional: bool
    usd_per_hour: float | None

    @property
    def family(self) -> str:
        return self.name.partition(".")[0]

    @property
    def kubernetes_arch(self) -> str:
        return "amd64" if self.arch == "x86_64" else self.arch

    @property
    def reported_gpus(self) -> int:
        """The count that EC2, and so Karpenter, believes."""
        return 0 if self.fractional else self.gpus

    @property
    def quota_class(self) -> str:
        """`G` or `P`: the vCPU quota that this type counts against."""
        return self.name[0].upper()

    @property
    def max_mps_clients(self) -> int:
        return max_mps_clients(self.compute_capability)

    @property
    def addresses_per_node(self) -> int:
        """A node that runs a pod holds two interfaces' addresses: those in use, and a warm spare set."""
        return 2 * self.addresses_per_interface

    @property
    def mig(self) -> MigModel | None:
        for model in data("gpus")["mig"]:
            if (model["gpu"], model["memory_mib"]) == (self.gpu, self.gpu_memory_mib):
                return MigModel(model["key"], model["profiles"], tuple(model["mig_long_standing"]))
        return None

    @property
    def max_pods(self) -> int:
        return self.interfaces * (self.addresses_per_interface - 1) + 2

    @property
    def allocatable_millicores(self) -> int:
        """What is left after the kubelet reserves 6% of one core, 1% of the next, 0.5% of two, and so on."""
        return self.vcpus * 1000 - int(sum(([60, 10, 5, 5] + [2.5] * self.vcpus)[: self.vcpus]))

    @property
    def allocatable_memory_mib(self) -> int:
        """Karpenter's estimate, which decides whether a node is launched. A live node has a little more."""
        total = self.memory_mib - (64 if self.arch == "arm64" else 0)
        kubelet, eviction = 11 * self.max_pods + 255, 100
        return total - math.ceil(total * 0.075) - kubelet - eviction


def max_mps_clients(compute_capability: float) -> int:
    return 48 if compute_capability >= 7.5 else 16


@cache
def instance_types() -> Mapping[str, InstanceType]:
    """Every known type by name, each family from its smallest size up."""
    types = [InstanceType(name=name, **facts) for name, facts in data("instance-types")["types"].items()]
    return {t.name: t for t in sorted(types, key=lambda t: (t.family, t.vcpus, t.name))}


def price_basis() -> str:
    prices = data("instance-types")["prices"]
    return f"on-demand, {prices['region']}, {prices['as_of']}"

"""What one cloud allows of a node pool, and the pool as that cloud will have it."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from eks_gpu.catalog.other_clouds import Machine
from eks_gpu.spec.pool import Pool
from eks_gpu.spec.taints import Taint


@dataclass(frozen=True)
class Dialect:
    cloud: str
    """As it is written in a sentence."""
    name_characters: str
    """Those of a node pool's name, as a regular expression's class. The first is always a letter."""
    name_length: int
    reserved_label: re.Pattern[str]
    spell_tag: Callable[[str, str], tuple[str, str]]
    disk_gb: tuple[int, int]
    max_nodes: int
    max_time_slices: int | None
    mig_profiles: Callable[[Machine], Mapping[str, int]]


@dataclass(frozen=True)
class NodePool:
    source: Pool
    name: str
    machine: Machine
    spot: bool
    min_nodes: int
    max_nodes: int
    disk_gb: int
    shares: int
    """Per GPU."""
    mig_profile: str | None
    labels: Mapping[str, str]
    taints: list[Taint]
    tags: Mapping[str, str]

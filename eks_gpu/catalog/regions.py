"""Regions, their zones, and what each zone offers."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache

from eks_gpu.catalog.files import data


@dataclass(frozen=True)
class Region:
    zones: tuple[str, ...]
    """Ids of the zones that EKS supports, in their frozen order."""
    default_count: int
    system_type: str
    image_account: str


@cache
def regions() -> Mapping[str, Region]:
    return {
        name: Region(**facts | {"zones": tuple(facts["zones"])})
        for name, facts in data("regions")["regions"].items()
    }


def is_zone_id(zone: str) -> bool:
    return re.fullmatch(r"[a-z]+\d-az\d+", zone) is not None


def eks_supports(zone: str) -> bool:
    return zone not in data("regions")["unsupported_zones"]


def offered_zones(region: str, instance_type: str) -> set[str] | None:
    """Ids of the zones that offered the type on `offerings_date()`. None where the region has no data."""
    zones = data("offerings")["regions"].get(region)
    return None if zones is None else {zone for zone, types in zones.items() if instance_type in types}


def offerings_date() -> str:
    return str(data("offerings")["as_of"])


def partition(region: str) -> str:
    return "aws-cn" if region.startswith("cn-") else "aws-us-gov" if region.startswith("us-gov-") else "aws"

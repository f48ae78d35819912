"""Where the subnets go. Deployed VPCs follow this layout, so it never changes."""

import ipaddress
from typing import NamedTuple

from eks_gpu.catalog.regions import regions
from eks_gpu.spec.config_spec import NetworkSpec


class SubnetRanges(NamedTuple):
    private: list[ipaddress.IPv4Network]
    public: list[ipaddress.IPv4Network]


def subnet_ranges(cidr: str) -> SubnetRanges:
    """Private subnets are eighths of the VPC. The last eighth holds the public ones."""
    *private, last = ipaddress.IPv4Network(cidr).subnets(prefixlen_diff=3)
    return SubnetRanges(private, list(last.subnets(prefixlen_diff=3)))


def network_zones(network: NetworkSpec, region: str | None) -> tuple[str, ...] | None:
    """The network's zones in order. None when they depend on a region that is not known."""
    if network.existing:
        return tuple(dict.fromkeys(network.existing.subnets.values()))
    if isinstance(network.zones, list):
        return tuple(network.zones)
    known = regions().get(region or "")
    return known.zones[: network.zones or known.default_count] if known else None

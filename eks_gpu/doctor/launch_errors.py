"""What EC2's refusal to launch means, whether Karpenter or a node group passes it on."""

import re
from typing import NamedTuple


class LaunchError(NamedTuple):
    code: str
    cause: str
    fix: str


_KNOWN = {
    r"VcpuLimitExceeded|VCPULimitExceeded|MaxSpotInstanceCountExceeded|SpotQuotaExceeded": LaunchError(
        "quota-too-low",
        "the account's vCPU quota is used up",
        "`eks-gpu doctor --only account` gives the number to request.",
    ),
    r"ServiceLinkedRoleCreationNotPermitted|SpotSLRCreationFailed": LaunchError(
        "spot-role-missing",
        "the account has no service-linked role for Spot",
        "Run `aws iam create-service-linked-role --aws-service-name spot.amazonaws.com`.",
    ),
    r"InsufficientFreeAddresses": LaunchError(
        "addresses-exhausted", "a subnet has no addresses left", "Free some, or give the pool other subnets."
    ),
    r"InsufficientInstanceCapacity|UnfulfillableCapacity|ReservationCapacityExceeded": LaunchError(
        "sold-out",
        "the type is offered there, but is sold out",
        "Wait, add instance types or zones to the pool, or reserve capacity.",
    ),
    r"\bUnsupported\b|not supported in your requested Availability Zone": LaunchError(
        "type-not-offered",
        "the type is not offered in that zone",
        "Waiting will not help. `eks-gpu doctor --only account` lists the zones that offer it.",
    ),
}


def launch_error(text: str) -> LaunchError | None:
    return next((meaning for pattern, meaning in _KNOWN.items() if re.search(pattern, text)), None)

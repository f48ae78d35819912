"""One set of rules for `eks-gpu check`, synthesis and the constructs.

A rule is a function from a spec to findings, whose `where` is relative to that spec.
"""

from collections.abc import Iterable
from dataclasses import replace

from eks_gpu.spec.findings import Finding
from eks_gpu.spec.pool import Pool
from eks_gpu.spec.rules import capacity, hardware, image, metadata, sharing, zones

_POOL_RULES = (*hardware.RULES, *sharing.RULES, *capacity.RULES, *image.RULES, *metadata.RULES, *zones.RULES)
_WITHOUT_TYPES = (hardware.types_are_known, capacity.keys_apply, *metadata.RULES)


def check_pool(pool: Pool) -> list[Finding]:
    return [finding for rule in (_POOL_RULES if pool.types else _WITHOUT_TYPES) for finding in rule(pool)]


def under(prefix: str, findings: Iterable[Finding]) -> list[Finding]:
    return [replace(f, where=f"{prefix}.{f.where}".strip(".")) for f in findings]

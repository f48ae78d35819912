"""A node's EBS volumes."""

from typing import NamedTuple

from eks_gpu.spec.pool import Pool


class Volume(NamedTuple):
    device: str
    size_gb: int
    iops: int = 3000
    throughput: int = 125


def volumes(pool: Pool) -> list[Volume]:
    """Bottlerocket boots from a small volume, and keeps images on a second."""
    size = (pool.spec.disk_size_gb, pool.spec.disk_iops, pool.spec.disk_throughput)
    if pool.on_bottlerocket:
        return [Volume("/dev/xvda", 8), Volume("/dev/xvdb", *size)]
    return [Volume("/dev/xvda", *size)]

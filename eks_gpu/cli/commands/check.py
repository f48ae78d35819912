import sys
from dataclasses import asdict
from typing import Annotated, Any

import typer

from eks_gpu.catalog.instances import price_basis
from eks_gpu.cli.output import DEFAULT_CONFIG, ConfigOption, JsonOption, dollars, finish, refusals, say, table
from eks_gpu.planning.capacity import type_capacity, vcpu_quotas
from eks_gpu.planning.placement import Placement, place_workloads
from eks_gpu.planning.workloads import MAX_MANIFEST_BYTES, Workload, find_workloads
from eks_gpu.spec.config import load_config
from eks_gpu.spec.documents import read_documents
from eks_gpu.spec.findings import ConfigError, Finding
from eks_gpu.spec.pool import Pool


def command(
    files: Annotated[
        list[str] | None, typer.Argument(metavar="[WORKLOAD]...", help="Manifests; - reads standard input.")
    ] = None,
    config: ConfigOption = DEFAULT_CONFIG,
    as_json: JsonOption = False,
) -> None:
    """Validate the config, print capacity and cost, and say where each workload would run."""
    with refusals(as_json):
        loaded = load_config(config)
    workloads, findings = _read(files or [])
    placements, verdicts = place_workloads(workloads, loaded.pools.values())
    if not as_json:
        for pool in loaded.pools.values():
            _print_pool(pool)
        if placements:
            say("Workloads")
            table(("workload", "pods", "pool", "instance type", "nodes", "per hour"), map(_row, placements))
            say()
        elif files and not (findings or verdicts):
            say("No workload requests a GPU.\n")
        say(f"Prices: {price_basis()}." if loaded.pools else "The config is valid, and has no pools.")
    finish(
        [*loaded.warnings, *findings, *verdicts],
        as_json,
        prices=price_basis(),
        pools=[_pool_json(pool) for pool in loaded.pools.values()],
        workloads=[_placement_json(placement) for placement in placements],
    )


def _read(files: list[str]) -> tuple[list[Workload], list[Finding]]:
    found: list[Workload | Finding] = []
    for file in dict.fromkeys(files):
        name, stream = ("<stdin>", sys.stdin.buffer) if file == "-" else (file, None)
        try:
            for document in read_documents(name, max_bytes=MAX_MANIFEST_BYTES, stream=stream):
                found += [*document.findings, *find_workloads(document)]
        except ConfigError as refusal:
            found += refusal.findings
    return [w for w in found if isinstance(w, Workload)], [f for f in found if isinstance(f, Finding)]


def _print_pool(pool: Pool) -> None:
    spec = pool.spec
    say(
        f"Pool {pool.name}: {spec.provisioner}, {' or '.join(spec.capacity_type)}, {spec.sharing}, up to {pool.max_gpus} GPUs"
    )
    table(
        ("instance type", "GPU", "shares", "GPU memory", "CPU", "RAM", "share-hour", "at cap"),
        [
            (
                row.instance_type,
                f"{row.gpus}x {row.gpu}",
                row.shares_per_node,
                f"{row.share_gpu_memory_mib}Mi",
                f"{row.share_millicores}m",
                f"{row.share_memory_mib}Mi",
                dollars(row.usd_per_share_hour, 3),
                f"{row.nodes_at_cap} nodes, {dollars(row.usd_per_hour_at_cap)}/h",
            )
            for row in (type_capacity(pool, instance) for instance in pool.types)
        ],
    )
    quotas = ", ".join(f"{vcpus} {family} {market}" for (family, market), vcpus in vcpu_quotas(pool).items())
    unenforced = " Time-slicing does not enforce GPU memory." if spec.sharing.time_slicing else ""
    say(f"  Memory and CPU are per share.{unenforced} vCPU quota needed: {quotas or 'none'}.\n")


def _row(p: Placement) -> tuple[object, ...]:
    return (
        p.workload.name,
        p.workload.replicas,
        p.pool.name,
        p.instance.name,
        p.nodes,
        dollars(p.usd_per_hour),
    )


def _pool_json(pool: Pool) -> dict[str, Any]:
    return {
        "name": pool.name,
        "provisioner": pool.spec.provisioner,
        "capacity_type": pool.spec.capacity_type,
        "sharing": pool.spec.sharing.model_dump(exclude_none=True),
        "max_gpus": pool.max_gpus,
        "node_selector": pool.node_selector,
        "tolerations": pool.tolerations,
        "instance_types": [asdict(type_capacity(pool, instance)) for instance in pool.types],
        "vcpu_quotas": [
            {"family": family, "market": market, "vcpus": vcpus}
            for (family, market), vcpus in vcpu_quotas(pool).items()
        ],
    }


def _placement_json(placement: Placement) -> dict[str, Any]:
    return {
        "workload": placement.workload.name,
        "replicas": placement.workload.replicas,
        "pool": placement.pool.name,
        "instance_type": placement.instance.name,
        "pods_per_node": placement.pods_per_node,
        "nodes": placement.nodes,
        "usd_per_hour": placement.usd_per_hour,
    }

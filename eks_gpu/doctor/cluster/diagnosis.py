"""Runs every check of a cluster."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from eks_gpu.doctor.cluster import agents, karpenter, nodes, pending, terminating
from eks_gpu.doctor.cluster.api import Api
from eks_gpu.doctor.cluster.snapshot import read_snapshot
from eks_gpu.doctor.cluster.usage import PoolUsage, pool_usage
from eks_gpu.doctor.unchecked import merged
from eks_gpu.spec.findings import Finding
from eks_gpu.spec.pool import Pool


@dataclass(frozen=True)
class ClusterReport:
    findings: list[Finding]
    pools: list[PoolUsage]
    too_young: list[str]
    """GPU nodes that were not judged."""


def diagnose_cluster(api: Api, grace: float, pools: Iterable[Pool] = ()) -> ClusterReport:
    """`pools` shows the node groups that have no node now. Raises Unchecked if the server cannot be used."""
    snapshot = read_snapshot(api, grace)
    # Each check, with the lists without which it would give a wrong answer.
    checks: list[tuple[Iterator[Finding], set[str]]] = [
        (nodes.nodes_offer_their_gpus(snapshot), {"nodes"}),
        (agents.agents_run(snapshot), {"nodes", "pods", "daemonsets"}),
        (karpenter.objects_are_ready(snapshot), set()),
        (karpenter.launches_succeed(snapshot), set()),
        (karpenter.claims_initialize(snapshot), set()),
        (karpenter.taints_are_declared(snapshot), {"nodeclaims"}),
        (terminating.deletions_finish(api, snapshot), set()),
        (pending.pods_are_placed(snapshot, pools), {"nodes", "pods", "nodepools", "nodeoverlays"}),
        (pending.pods_start(snapshot), set()),
        (nodes.nodes_are_used(snapshot), {"nodes", "pods"}),
    ]
    findings = merged(snapshot.unread.items())
    findings += [finding for check, needs in checks if needs.isdisjoint(snapshot.unread) for finding in check]
    young = [node.name for node in snapshot.nodes.values() if not (node.deleted or snapshot.is_due(node))]
    return ClusterReport(findings, pool_usage(snapshot), young)

"""Says which pool, instance type and node count each GPU workload would get."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import NamedTuple

from eks_gpu.catalog.instances import InstanceType
from eks_gpu.planning.fit import Obstacle, is_selected, is_tolerated, obstacles, pods_per_node
from eks_gpu.planning.nodes import Node, pool_nodes
from eks_gpu.planning.workloads import Workload
from eks_gpu.spec.findings import Finding, error, warning
from eks_gpu.spec.pool import GPU, Pool

NEAR_EDGE = Fraction(98, 100)


@dataclass(frozen=True)
class Placement:
    workload: Workload
    pool: Pool
    instance: InstanceType
    node: Node
    pods_per_node: int

    @property
    def nodes(self) -> int:
        return math.ceil(self.workload.replicas / self.pods_per_node)

    @property
    def usd_per_hour(self) -> float | None:
        price = self.instance.usd_per_hour
        return None if price is None else round(price * self.nodes, 4)

    @property
    def most_pods(self) -> int:
        return self.pods_per_node * self.pool.max_nodes(self.instance)


class _Offer(NamedTuple):
    pool: Pool
    instance: InstanceType
    nodes: list[Node]


class _Miss(NamedTuple):
    offer: _Offer
    obstacles: list[Obstacle]


def place_workloads(
    workloads: Sequence[Workload], pools: Iterable[Pool]
) -> tuple[list[Placement], list[Finding]]:
    """Place each GPU workload by itself, after setting aside what the DaemonSets among them take."""
    daemons = [w for w in workloads if w.kind == "DaemonSet" and not w.pod.wants_gpu]
    offers = [
        _Offer(pool, instance, [_less(daemons, node) for node in pool_nodes(pool, instance)])
        for pool in pools
        for instance in pool.types
        if pool.max_nodes(instance)
    ]
    placements, findings = [], []
    for workload in workloads:
        if workload.pod.wants_gpu:
            placement, found = _place(workload, offers)
            placements += [placement] if placement else []
            findings += map(workload.placed, found)
    return placements, [*findings, *_together(placements)]


def _less(daemons: Sequence[Workload], node: Node) -> Node:
    free = dict(node.free)
    for pod in (daemon.pod for daemon in daemons):
        if is_selected(pod, node) and is_tolerated(pod, node):
            for name, amount in {**pod.requests, "pods": Fraction(1)}.items():
                if name in free:
                    free[name] -= amount
    return replace(node, free=free)


def _place(workload: Workload, offers: Sequence[_Offer]) -> tuple[Placement | None, list[Finding]]:
    pod, fits, misses = workload.pod, [], []
    selected = [
        (offer, node)
        for offer in offers
        if (node := next((n for n in offer.nodes if is_selected(pod, n)), None))
    ]
    for offer, node in selected or [(offer, node) for offer in offers for node in offer.nodes]:
        if found := obstacles(pod, node):
            misses.append(_Miss(offer, found))
        else:
            fits.append(Placement(workload, offer.pool, offer.instance, node, pods_per_node(pod, node)))
    # The scheduler does not know this limit, so it may choose such a node even when a better one exists.
    traps = [miss for miss in misses if [o.code for o in miss.obstacles] == ["more-than-one-share"]]
    if traps or not fits:
        return None, list(_explain(workload, traps or misses))

    best = min(fits, key=lambda p: (p.most_pods < workload.replicas, *_cost(p)))
    findings = list(_cautions(best, misses))
    if best.most_pods < workload.replicas:
        by_pool = {fit.pool.name: fit.most_pods for fit in sorted(fits, key=lambda fit: fit.most_pods)}
        room, pools = sum(by_pool.values()), ", ".join(sorted(by_pool))
        fix = "Raise max_gpus or max_size, or run fewer replicas."
        if room < workload.replicas:
            message = (
                f"only {room} of {workload.replicas} pods fit in {pools} at the cap; the rest stay Pending."
            )
            return None, [error("workload-over-cap", workload.name, message, fix)]
        message = f"no one pool holds {workload.replicas} pods, so they spread over {pools}."
        findings.append(warning("workload-over-cap", workload.name, message, fix))
    return best, findings


def _cost(placement: Placement) -> tuple[float, float, int]:
    price = placement.instance.usd_per_hour or math.inf
    return price * max(placement.nodes, 1), price, placement.instance.vcpus


def _explain(workload: Workload, misses: Sequence[_Miss]) -> Iterator[Finding]:
    if not misses:
        yield error("no-pools", workload.name, "the config has no pool.", "Add one; see `eks-gpu recommend`.")
        return

    def distance(miss: _Miss) -> tuple[int, int, int]:
        # A toleration is the cheapest thing to add. Between sizes, the largest is the one to compare with.
        hard = [o for o in miss.obstacles if o.code != "taint-not-tolerated"]
        return len(hard), len(miss.obstacles), -miss.offer.instance.memory_mib if hard else 0

    (pool, instance, _), found = min(misses, key=distance)
    for obstacle in found:
        fate = "would be rejected" if obstacle.code == "more-than-one-share" else "would stay Pending"
        message = f"{fate}. On pool {pool.name} ({instance.name}), {obstacle.message}."
        yield error(obstacle.code, workload.name, message, obstacle.fix)


def _cautions(best: Placement, misses: Sequence[_Miss]) -> Iterator[Finding]:
    pod, pool, name = best.workload.pod, best.pool, best.workload.name
    if pod.own_shm and pool.spec.sharing.mps:
        message = "mounts its own /dev/shm, which hides the one that MPS needs."
        yield warning("shm-hides-mps", name, message, "Remove that volume: the node's is half of its RAM.")
    if pod.requests.get("memory", 0) > best.node.free["memory"] * NEAR_EDGE:
        message = f"its memory request is within 2% of what {best.instance.name} is estimated to have free."
        yield warning("request-near-edge", name, message, "Request a little less, or add a larger type.")
    if pool.on_karpenter:
        return
    if unfit := sorted({miss.offer.instance.name for miss in misses if miss.offer.pool is pool}):
        message = f"does not fit {', '.join(unfit)}, which node group {pool.name} may launch instead."
        yield warning("group-type-unfit", name, message, "Give the group only types that fit.")
    if pool.site.autoscaler is False and best.nodes > (pool.desired_size or pool.spec.min_size):
        message = f"needs {best.nodes} nodes of {pool.name}, and nothing scales that group up."
        yield warning(
            "nothing-scales-group", name, message, "Raise desired_size, or install Cluster Autoscaler."
        )


def _together(placements: Sequence[Placement]) -> Iterator[Finding]:
    wanted: Counter[str] = Counter()
    users = Counter(placement.pool.name for placement in placements)
    for placement in placements:
        wanted[placement.pool.name] += int(placement.workload.pod.requests[GPU]) * placement.workload.replicas
    for name, pool in {placement.pool.name: placement.pool for placement in placements}.items():
        if users[name] > 1 and wanted[name] > (cap := pool.max_gpus * pool.shares):
            message = f"these workloads together request {wanted[name]} of {GPU}, and the cap is {cap}."
            yield warning("workload-over-cap", f"pools.{name}", message, "Raise the cap if they run at once.")

"""Reads the cluster once. Each kind is one paged list, and no object is fetched by itself."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from fractions import Fraction
from functools import partial

from eks_gpu.doctor.cluster import records
from eks_gpu.doctor.cluster.api import Api, Json, Refused
from eks_gpu.doctor.cluster.records import Agent, Condition, Custom, GpuNode, LivePod, Record
from eks_gpu.doctor.unchecked import Unchecked

KARPENTER_KINDS = {
    "NodePool": ("karpenter.sh", None, "nodepools"),
    "NodeClaim": ("karpenter.sh", None, "nodeclaims"),
    "NodeOverlay": ("karpenter.sh", "v1alpha1", "nodeoverlays"),
    "EC2NodeClass": ("karpenter.k8s.aws", None, "ec2nodeclasses"),
}
"""Group, version and plural. None is whichever version the cluster prefers."""


@dataclass
class Snapshot:
    grace: float
    now: float = 0
    unread: dict[str, Unchecked] = field(default_factory=dict)
    """The lists that could not be read, by plural."""
    nodes: dict[str, GpuNode] = field(default_factory=dict)
    gpu_pods: list[LivePod] = field(default_factory=list)
    agent_pods: list[LivePod] = field(default_factory=list)
    karpenter_pods: list[LivePod] = field(default_factory=list)
    pods_on: dict[str, list[LivePod]] = field(default_factory=lambda: defaultdict(list))
    """The unfinished pods on each GPU node."""
    agents: list[Agent] = field(default_factory=list)
    karpenter: dict[str, dict[str, Custom]] = field(default_factory=lambda: defaultdict(dict))
    """By kind, then name."""
    events: dict[str, Condition] = field(default_factory=dict)
    """The latest warning about each object, by its `where`. Of a pod's, only an autoscaler's."""
    dra_nodes: set[str] = field(default_factory=set)
    """Nodes that publish their GPUs through Dynamic Resource Allocation, not as a resource."""

    def age(self, since: float) -> float:
        return max(0, self.now - since)

    def is_due(self, item: Record) -> bool:
        """Whether it has had its time to start, and is not on its way out."""
        return item.deleted is None and self.age(item.created) >= self.grace

    def due_nodes(self) -> list[GpuNode]:
        return [node for node in self.nodes.values() if self.is_due(node)]

    def free(self, node: GpuNode, *, emptied: bool = False) -> dict[str, Fraction]:
        """What a new pod could request now, or once all but the node's own agents had gone."""
        free = dict(node.allocatable)
        for pod in self.pods_on[node.name]:
            if pod.is_daemon or not emptied:
                for name, amount in (*pod.requests.items(), ("pods", Fraction(1))):
                    if name in free:
                        free[name] -= amount
        return free


def read_snapshot(api: Api, grace: float) -> Snapshot:
    """Raises Unchecked when the server cannot be used at all."""
    snapshot, groups = Snapshot(grace), api.groups()

    def read(plural: str, reader: Callable[[], None]) -> None:
        try:
            reader()
        except Unchecked as problem:
            snapshot.unread[plural] = problem

    read("nodes", partial(_nodes, api, snapshot))
    read("pods", partial(_pods, api, snapshot))
    read("daemonsets", partial(_agents, api, snapshot))
    read("events", partial(_events, api, snapshot))
    for kind, (group, version, plural) in KARPENTER_KINDS.items():
        if group in groups:
            path = f"/apis/{group}/{version or groups[group]}/{plural}"
            read(plural, partial(_karpenter, api, snapshot, kind, path))
    if "resource.k8s.io" in groups and not all(node.offered for node in snapshot.nodes.values()):
        path = f"/apis/resource.k8s.io/{groups['resource.k8s.io']}/resourceslices"
        read("resourceslices", partial(_slices, api, snapshot, path))
    snapshot.now = time.time()
    return snapshot


def _nodes(api: Api, snapshot: Snapshot) -> None:
    nodes = filter(None, map(records.read_gpu_node, api.items("/api/v1/nodes")))
    snapshot.nodes = {node.name: node for node in nodes}


def _pods(api: Api, snapshot: Snapshot) -> None:
    for item in api.items("/api/v1/pods", fieldSelector="status.phase!=Succeeded"):
        pod = records.read_live_pod(item)
        if pod.node in snapshot.nodes and pod.phase != "Failed":
            snapshot.pods_on[pod.node].append(pod)
        if pod.wants_gpu:
            snapshot.gpu_pods.append(pod)
        if pod.roles:
            snapshot.agent_pods.append(pod)
        if pod.labels.get("app.kubernetes.io/name") == "karpenter" and pod.phase != "Failed":
            snapshot.karpenter_pods.append(pod)


def _agents(api: Api, snapshot: Snapshot) -> None:
    snapshot.agents = list(filter(None, map(records.read_agent, api.items("/apis/apps/v1/daemonsets"))))


def _events(api: Api, snapshot: Snapshot) -> None:
    seen: dict[str, str] = {}
    for event in api.items("/api/v1/events", fieldSelector="type=Warning"):
        about = event.get("involvedObject", {})
        kind, source = about.get("kind"), event.get("source", {}).get("component")
        if kind in ("DaemonSet", "NodeClaim") or (kind == "Pod" and source == "karpenter"):
            namespace = f"{about['namespace']}/" if about.get("namespace") and kind != "NodeClaim" else ""
            where, at = f"{kind} {namespace}{about.get('name')}", event.get("lastTimestamp") or ""
            if at >= seen.get(where, ""):
                seen[where] = at
                snapshot.events[where] = Condition("", event.get("reason", ""), event.get("message", ""))


def _karpenter(api: Api, snapshot: Snapshot, kind: str, path: str) -> None:
    found = (records.read_custom(kind, item) for item in _if_served(api, path))
    snapshot.karpenter[kind] = {item.name: item for item in found}


def _slices(api: Api, snapshot: Snapshot, path: str) -> None:
    specs = (item["spec"] for item in _if_served(api, path, fieldSelector="spec.driver=gpu.nvidia.com"))
    snapshot.dra_nodes = {spec.get("nodeName") for spec in specs if spec.get("devices")}


def _if_served(api: Api, path: str, **query: str) -> Iterator[Json]:
    try:
        yield from api.items(path, **query)
    except Refused as refusal:
        if refusal.status != 404:
            raise

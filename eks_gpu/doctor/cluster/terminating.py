"""Objects that were deleted and have not gone."""

import re
from collections import defaultdict
from collections.abc import Iterator

from eks_gpu.doctor.cluster.api import Api
from eks_gpu.doctor.cluster.records import Record
from eks_gpu.doctor.cluster.snapshot import Snapshot
from eks_gpu.doctor.unchecked import Unchecked
from eks_gpu.doctor.wording import cost, some, span
from eks_gpu.spec.findings import Finding, error

_DENIED = re.compile(r"not authorized to perform:? ([a-z0-9-]+:[A-Z]\w+)")


def deletions_finish(api: Api, snapshot: Snapshot) -> Iterator[Finding]:
    claims_of: dict[str, list[str]] = defaultdict(list)
    for claim in snapshot.karpenter["NodeClaim"].values():
        claims_of[claim.spec.get("nodeClassRef", {}).get("name")].append(claim.name)
    customs = [item for kind in snapshot.karpenter.values() for item in kind.values()]
    stuck = [
        (item, snapshot.age(item.deleted))
        for item in (*customs, *snapshot.nodes.values(), *snapshot.gpu_pods)
        if item.deleted and snapshot.now - item.deleted >= snapshot.grace
    ]
    denied: set[str] = set()
    if any(item.kind == "EC2NodeClass" and not claims_of[item.name] for item, _ in stuck):
        # Karpenter puts a failed call in its log, and nowhere in the API.
        for pod in (pod for pod in snapshot.karpenter_pods if pod.node):
            try:
                log = api.text(
                    "GET", f"/api/v1/namespaces/{pod.namespace}/pods/{pod.name}/log", tailLines="2000"
                )
                denied.update(_DENIED.findall(log))
            except Unchecked as problem:
                yield problem.finding(f"log of {pod.where}")
    for item, age in stuck:
        cause, fix = _cause(snapshot, item, claims_of.get(item.name, []), denied)
        yield error("stuck-terminating", item.where, f"has been terminating for {span(age)}: {cause}.", fix)


def _cause(snapshot: Snapshot, item: Record, claims: list[str], denied: set[str]) -> tuple[str, str]:
    held = f"it is held by {some(item.finalizers)}" if item.finalizers else "its node has not stopped it"
    if item.kind == "EC2NodeClass":
        if claims:
            return f"it waits for NodeClaims {some(claims)}", "Delete the NodePools that use it."
        denied = denied.union(*(_DENIED.findall(said.message) for said in item.conditions.values()))
        if denied:
            return (
                f"Karpenter is denied {some(denied)}",
                "Allow that in the controller's role; it then retries.",
            )
        needs = "iam:ListInstanceProfiles and iam:GetInstanceProfile"
        return held, f"Karpenter must be running, and be allowed {needs}, until the class has gone."
    if item.kind in ("Node", "NodeClaim"):
        claim = snapshot.karpenter["NodeClaim"].get(item.name) if item.kind == "NodeClaim" else None
        name = claim.status.get("nodeName", "") if claim else item.name
        if pods := [pod.path for pod in snapshot.pods_on[name] if not pod.is_daemon]:
            held += f", and the node still runs {some(pods, 3)}"
        if node := snapshot.nodes.get(name):
            held += f". {cost(node.hardware.usd_per_hour).rstrip('.')}"
        return held, (
            "Check that Karpenter runs, and that no PodDisruptionBudget or pod blocks the drain. "
            "Removing the finalizer leaves the instance running."
        )
    return held, "Check the controller that owns the finalizer." if item.finalizers else "Check its node."

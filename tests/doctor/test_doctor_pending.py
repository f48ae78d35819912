from tests.doctor.staging import (
    GPU,
    TYPE,
    codes,
    custom,
    doctor,
    event,
    gpu_node,
    nodepool,
    pod,
    requirement,
    set_conditions,
    set_state,
    text,
)
from tests.rig.tools import wait_for


def pod_codes(found):
    return {
        where.removeprefix("Pod default/"): code for code, where in codes(found) if where.startswith("Pod")
    }


def test_each_pod_that_the_scheduler_refuses_gets_its_reason(cluster):
    gpu_node(cluster, "whole", pool="whole")
    gpu_node(cluster, "team", pool="team", taints=[{"key": "team", "value": "a", "effect": "NoSchedule"}])
    gpu_node(cluster, "spare", pool="spare")
    pod(cluster, "running", nodeName="whole")
    whole = {"nodeSelector": {"eks-gpu/pool": "whole"}}
    volume = {"name": "data", "persistentVolumeClaim": {"claimName": "absent"}}
    waiting = {
        "full": ("pool-full", None, whole),
        "large": ("request-too-large", {GPU: "1", "memory": "64Gi"}, whole),
        "vgpu": (
            "resource-not-offered",
            {"k8s.amazonaws.com/vgpu": "1"},
            {"tolerations": [{"operator": "Exists"}]},
        ),
        "tainted": ("taint-not-tolerated", None, {"nodeSelector": {"eks-gpu/pool": "team"}}),
        "model": ("selector-unmatched", None, {"nodeSelector": {"nvidia.com/gpu.product": "A10G"}}),
        "volume": ("pod-unschedulable", None, {"volumes": [volume]}),
    }
    for name, (_, limits, spec) in waiting.items():
        pod(cluster, name, limits, **spec)
    pod(cluster, "queued", schedulingGates=[{"name": "example.com/queue"}])
    pod(cluster, "cpu-only", {"cpu": "100"})
    assert [cluster.scheduled(name) for name in waiting] == [None] * len(waiting)

    found = doctor(cluster)

    assert pod_codes(found) == {name: code for name, (code, _, _) in waiting.items()}
    assert "on whole, it requests 1 of nvidia.com/gpu, and 0 is free" in text(found, "pool-full")
    assert "eks-gpu migrate" in text(found, "resource-not-offered")
    assert 'persistentvolumeclaim "absent" not found' in text(found, "pod-unschedulable")
    young = doctor(cluster, grace="15m")
    assert young["ok"]
    assert pod_codes(young) == pod_codes(found)


def test_pods_are_held_against_what_an_empty_nodepool_could_launch(cluster):
    family = requirement("karpenter.k8s.aws/instance-family", "g6")
    size = requirement("karpenter.k8s.aws/instance-cpu", "8", operator="Lte")
    market = requirement("karpenter.sh/capacity-type", "spot", "reserved")
    nodepool(cluster, "small", family, size, market)
    nodepool(cluster, "cpu", requirement("karpenter.k8s.aws/instance-category", "m"))
    fits = pod(cluster, "fits", {GPU: "1", "cpu": "6"}, nodeSelector={"karpenter.sh/capacity-type": "spot"})
    pod(cluster, "market", nodeSelector={"karpenter.sh/capacity-type": "on-demand"})
    pod(cluster, "large", {GPU: "1", "cpu": "12"})
    about = {"kind": "Pod", "namespace": "default", "name": fits["metadata"]["name"]}

    with event(cluster, about, "FailedScheduling", "no instance type has the required offering"):
        found = doctor(cluster)

    assert pod_codes(found) == {
        "fits": "pod-waiting-for-node",
        "market": "selector-unmatched",
        "large": "request-too-large",
    }
    assert "NodePool small can launch a g6.2xlarge" in text(found, "pod-waiting-for-node")
    assert "the required offering" in text(found, "pod-waiting-for-node")
    assert "fits" not in pod_codes(doctor(cluster, grace="15m"))


def test_pod_is_not_told_to_tolerate_a_cordon(cluster):
    cluster.patch(gpu_node(cluster, "a"), {"spec": {"unschedulable": True}})
    pod(cluster, "waiting")
    explained = text(doctor(cluster), "pool-full")
    assert "on a, it does not tolerate node.kubernetes.io/unschedulable" in explained
    assert "tolerations:" not in explained


def test_part_of_a_gpu_is_launched_only_with_an_overlay(cluster):
    nodepool(cluster, "part", requirement(TYPE, "g6f.xlarge"))
    pod(cluster, "waiting")
    assert pod_codes(doctor(cluster)) == {"waiting": "resource-not-offered"}
    overlay = {"requirements": [requirement(TYPE, "g6f.xlarge")], "capacity": {GPU: "1"}}
    set_conditions(cluster, custom(cluster, "NodeOverlay", "part", overlay), Ready="True")
    assert pod_codes(doctor(cluster)) == {"waiting": "pod-waiting-for-node"}


def test_replicas_share_a_finding_and_a_config_shows_a_group_at_zero(cluster, tmp_path):
    container = {"name": "main", "image": "app", "resources": {"limits": {GPU: "1"}}}
    template = {"metadata": {"labels": {"app": "many"}}, "spec": {"containers": [container]}}
    spec = {"replicas": 6, "selector": {"matchLabels": {"app": "many"}}, "template": template}
    cluster.create(
        {"apiVersion": "apps/v1", "kind": "ReplicaSet", "metadata": {"name": "many"}, "spec": spec}
    )
    wait_for(lambda: len(cluster.list("Pod")) == 6, "the replicas")
    (config := tmp_path / "eks-gpu.yaml").write_text(
        "{name: ml, region: us-west-2, pools: {training: {provisioner: node-group}}}"
    )

    assert "and 2 more" in text(doctor(cluster), "no-pools")
    assert "Node group training would take it" in text(doctor(cluster, "-c", config), "pod-waiting-for-node")


def test_pods_that_a_node_rejects_or_cannot_start_are_reported(cluster):
    gpu_node(cluster, "a", offers=4)
    status = {"phase": "Failed", "reason": "UnexpectedAdmissionError", "message": "request too large"}
    cluster.patch(pod(cluster, "greedy", {GPU: "2"}, nodeName="a"), {"status": status}, "status")
    set_state(cluster, pod(cluster, "typo", nodeName="a"), {"waiting": {"reason": "ErrImagePull"}}, "Pending")
    set_state(
        cluster, pod(cluster, "new", nodeName="a"), {"waiting": {"reason": "ContainerCreating"}}, "Pending"
    )

    found = doctor(cluster)

    assert pod_codes(found) == {"greedy": "pod-rejected", "typo": "pod-not-starting"}
    assert found["pools"][0]["used"] == 2

"""The AKS manifest and the printed pod lines, on the real control plane."""

from eks_gpu.spec.taints import parse_taint
from tests.rig.tools import wait_for


def test_aks_plugin_and_pods_land_on_a_spot_node_with_the_exported_labels_and_taints(export, cluster):
    # kubectl reads an unquoted `on` as a boolean.
    keys = {
        "capacity_type": "spot",
        "sharing": {"mps": 4},
        "taints": ["bare:NoExecute"],
        "os": "bottlerocket",
    }
    result = export("aks", "Standard_NC4as_T4_v3", name="on", **keys)
    taints = [parse_taint(text).to_json() for text in result.resource["node_taints"]]
    assert {"key": "kubernetes.azure.com/scalesetpriority", "value": "spot", "effect": "NoSchedule"} in taints
    cluster.add_node("system")
    cluster.add_node("gpu", result.resource["node_labels"], taints, {"nvidia.com/gpu": "4"})

    cluster.kubectl("apply", "--validate=strict", "-f", result.directory / "device-plugin.yaml")
    (plugin,) = wait_for(lambda: cluster.list("Pod", "eks-gpu"), "the plugin's pod")
    assert cluster.scheduled(plugin["metadata"]["name"], "eks-gpu") == "gpu"
    assert [c["name"] for c in plugin["spec"]["containers"]] == ["nvidia-device-plugin", "mps-control-daemon"]
    assert len(cluster.list("Pod", "eks-gpu")) == 1

    containers = [{"name": "main", "image": "cuda", "resources": {"limits": {"nvidia.com/gpu": 1}}}]
    for name, lines in {"with": result.report["pod_spec"], "without": {}}.items():
        spec = {"containers": containers, **lines}
        cluster.create({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}, "spec": spec})
    assert (cluster.scheduled("with"), cluster.scheduled("without")) == ("gpu", None)

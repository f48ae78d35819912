"""Nodes as a pool's stack would launch them, read from the template alone."""

import json
import tomllib

from eks_gpu.catalog.instances import instance_types
from tests.rig.tools import wait_for

GPU = "nvidia.com/gpu"
_EFFECTS = {"NO_SCHEDULE": "NoSchedule", "NO_EXECUTE": "NoExecute", "PREFER_NO_SCHEDULE": "PreferNoSchedule"}


def labels_and_taints(assembly, stack):
    if pools := assembly.objects("NodePool", stack):
        template = pools[0]["spec"]["template"]
        taints = template["spec"].get("taints", []) + template["spec"].get("startupTaints", [])
        return template["metadata"]["labels"], taints
    group = assembly.one("AWS::EKS::Nodegroup", stack)
    return group["Labels"], [
        {"key": taint["Key"], "value": taint.get("Value", ""), "effect": _EFFECTS[taint["Effect"]]}
        for taint in group.properties.get("Taints", [])
    ]


def user_data(assembly, stack):
    if classes := assembly.objects("EC2NodeClass", stack):
        return classes[0]["spec"].get("userData")
    return assembly.one("AWS::EC2::LaunchTemplate", stack)["LaunchTemplateData"].get("UserData")


def plugin_config(pod):
    """The file that the plugin's container would read, found as the kubelet finds it."""
    container = pod["spec"]["containers"][0]
    folder, _, name = next(e["value"] for e in container["env"] if e["name"] == "CONFIG_FILE").rpartition("/")
    mount = next(m["name"] for m in container["volumeMounts"] if m["mountPath"] == folder)
    volume = next(v for v in pod["spec"]["volumes"] if v["name"] == mount)
    field = next(i["fieldRef"]["fieldPath"] for i in volume["downwardAPI"]["items"] if i["path"] == name)
    return json.loads(pod["metadata"]["annotations"][field.split("'")[1]])


def replicas(pod):
    return next(
        (way["resources"][0]["replicas"] for way in plugin_config(pod).get("sharing", {}).values()), 1
    )


def agent_pods(plane, node=None, agent="nvidia-device-plugin"):
    pods = plane.list("Pod", labels=f"app.kubernetes.io/name={agent}")
    live = [
        pod for pod in pods if pod["spec"].get("nodeName") and not pod["metadata"].get("deletionTimestamp")
    ]
    return [pod for pod in live if node in (None, pod["spec"]["nodeName"])]


def launch(plane, assembly, stack, name, instance_type="g5.xlarge", resources=None):
    """Add a node, and play its kubelet: it offers GPUs only as the plugin that really lands on it says."""
    labels, taints = labels_and_taints(assembly, stack)
    instance = instance_types()[instance_type]
    size = {"cpu": f"{instance.allocatable_millicores}m", "memory": f"{instance.allocatable_memory_mib}Mi"}
    node = plane.add_node(name, labels, taints, size | (resources or {}))
    if (text := user_data(assembly, stack) or "").startswith("[settings"):
        settings = tomllib.loads(text)["settings"]["kubelet-device-plugins"]["nvidia"]
        shares = settings.get(settings["device-sharing-strategy"], {}).get("replicas", 1)
    else:
        shares = replicas(wait_for(lambda: agent_pods(plane, name), f"a plugin on {name}")[0])
    offered = {GPU: str(instance.gpus * shares)}
    return plane.patch(node, {"status": {"capacity": offered, "allocatable": offered}}, "status")


def pod(name, gpus=0, **spec):
    container = {"name": "main", "image": "example", "resources": {"limits": {GPU: gpus} if gpus else {}}}
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": name},
        "spec": {"containers": [container], **spec},
    }


def apply_all(plane, assembly, *stacks):
    """Create the stacks' objects directly, with the namespace as the add-ons stack has it."""
    for namespace in assembly.objects("Namespace"):
        plane.ensure_namespace(namespace["metadata"]["name"], namespace["metadata"]["labels"])
    for stack in stacks:
        for item in assembly.objects(stack=stack):
            plane.create(item)

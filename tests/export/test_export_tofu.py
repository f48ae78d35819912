"""The exported files, read by OpenTofu with the real providers. Nothing here reaches a cloud."""

import base64
import itertools
import json
import os
import subprocess

from eks_gpu.export.terraform import configuration
from tests.rig.tools import CONDA, program

MIG = {"instance_types": ["p5.48xlarge"], "os": "bottlerocket", "sharing": {"mig": "1g.10gb"}}
TEMPLATES = {"owner": '${file("secret")}', "${var.cluster_id}": "%{ if true }x%{ endif }", "cost": "$${a}"}
POOLS = {
    "templates": {"tags": TEMPLATES},
    "whole": {"provisioner": "node-group", "min_size": 1, "taints": ["team=ml:NoExecute", "bare:NoSchedule"]},
    "mps": {"sharing": {"mps": 4}, "labels": {"empty": ""}, "disk_size_gb": 20},
    "7-time-sliced-with-a-name-of-40-letters0": {"sharing": {"time_slicing": 8}},
    "spot": {"capacity_type": "spot", "sharing": {"mps": 2}, "tags": {"Cost/Centre": "R&D"}},
    "mig": MIG,
}
CLUSTER_ID = (
    "/subscriptions/00000000-0000-0000-0000-000000000000/resourceGroups/ml"
    "/providers/Microsoft.ContainerService/managedClusters/ml"
)
MACHINES = {"aks": "Standard_NC24ads_A100_v4", "gke": "a2-ultragpu-1g"}


def tofu(directory, *args, stdin=None):
    environment = os.environ | {"TF_CLI_CONFIG_FILE": os.devnull, "NO_COLOR": "1", "GOGC": "800"}
    command = [program("tofu"), f"-chdir={directory}", *args]
    result = subprocess.run(command, input=stdin, text=True, capture_output=True, env=environment)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def validated(export, cloud):
    """A directory with every pool. A provider is slow to start, so they share the first one's module."""
    results = [export(cloud, MACHINES[cloud], name=name, into=name, **keys) for name, keys in POOLS.items()]
    root = results[0].directory
    (kind,) = json.loads((root / "main.tf.json").read_text())["resource"]
    others = {f"other{index}": result.resource for index, result in enumerate(results[1:])}
    (root / "others.tf.json").write_text(json.dumps({"resource": {kind: others}}))
    tofu(root, "init", "-backend=false", f"-plugin-dir={CONDA / 'plugins'}")
    assert json.loads(tofu(root, "validate", "-json"))["diagnostics"] == []
    return root


def test_whole_shared_and_spot_gke_pools_are_valid_for_the_real_provider(export):
    assert "hashicorp/google" in (validated(export, "gke") / ".terraform.lock.hcl").read_text()


def test_aks_pools_are_valid_and_tags_that_look_like_templates_are_planned_as_text(export):
    root = validated(export, "aks")
    (root / "terraform.tfvars.json").write_text(json.dumps({"cluster_id": CLUSTER_ID}))
    (root / "plan.tftest.hcl").write_text('mock_provider "azurerm" {}\nrun "plan" { command = plan }\n')
    events = map(json.loads, tofu(root, "test", "-json", "-verbose").splitlines())
    plan = next(event["test_plan"] for event in events if event["type"] == "test_plan")
    planned = {change["name"]: change["change"]["after"] for change in plan["resource_changes"]}
    assert len(planned) == len(POOLS)
    assert (planned["pool"]["tags"], planned["pool"]["kubernetes_cluster_id"]) == (TEMPLATES, CLUSTER_ID)


def test_every_short_run_of_template_characters_stays_text(tmp_path):
    texts = ["".join(run) for size in range(1, 6) for run in itertools.product("$%{}a", repeat=size)]
    texts += ["//", '\\${"}', "line\n${x}", "é${x}"]
    given = dict(zip(texts, texts, strict=True))
    written = configuration(provider="p", versions="", settings={}, variables={}, kind="k", resource=given)
    module = {"locals": {"texts": json.loads(written)["resource"]["k"]["pool"]}}
    (tmp_path / "main.tf.json").write_text(json.dumps(module))
    printed = tofu(tmp_path, "console", stdin="base64encode(jsonencode(local.texts))")
    assert json.loads(base64.b64decode(json.loads(printed))) == given

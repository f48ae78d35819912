import json

import pytest
from ruamel.yaml import YAML

PLUGIN = """
kind: DaemonSet
metadata: {name: plugin}
spec: {template: {spec: {containers: [{image: "a/aws-virtual-gpu-device-plugin:v1", args: [--vgpu=4]}]}}}
"""


def pod_spec(result, name="app.yaml"):
    return result.objects(name)[0]["spec"]["template"]["spec"]


def test_only_what_must_change_does_and_every_comment_stays(migrate, fixture_text):
    assert (migrate("workload.yaml").folder / "workload.yaml").read_text() == fixture_text(
        "workload.yaml",
        ("hostIPC: true  # for", "# for"),
        ("k8s.amazonaws.com/accelerator: vgpu", "eks-gpu/pool: shared"),
        ("      - key: k8s.amazonaws.com/vgpu\n        operator: Exists\n", ""),
        (
            "maintenance, operator: Exists}\n",
            "maintenance, operator: Exists}\n"
            "      - key: nvidia.com/gpu\n        operator: Exists\n        effect: NoSchedule\n"
            "      - key: eks-gpu/sharing\n        operator: Exists\n        effect: NoSchedule\n",
        ),
        ("        - name: CUDA_MPS_PIPE_DIRECTORY\n          value: /tmp/nvidia-mps\n", ""),
        ("k8s.amazonaws.com/vgpu: 1", "nvidia.com/gpu: 1"),
        ("        volumeMounts:\n        - name: pipe\n          mountPath: /tmp/nvidia-mps\n", ""),
        ("      - name: pipe\n        hostPath:\n          path: /tmp/nvidia-mps\n", ""),
    )


def test_workload_alone_gives_a_config_that_passes_check(migrate):
    result = migrate("workload.yaml", options=())
    assert result.pool["sharing"] == {"mps": 10}
    assert result.errors("workload.yaml") == []
    assert {"pool-assumed", "site-assumed"} <= result.codes


def test_proposed_pool_fits_the_workload(migrate, fixture_text):
    selector = "nodeSelector:\n        team: gates\n        karpenter.sh/capacity-type: spot"
    changes = (("1Gi", "40Gi"), ("replicas: 3", "replicas: 30"), ("nodeSelector:", selector))
    result = migrate({"app.yaml": fixture_text("workload.yaml", *changes)})
    assert (result.pool["labels"], result.pool["capacity_type"]) == ({"team": "gates"}, "spot")
    assert result.errors("app.yaml") == []


def test_workload_goes_to_the_pool_that_ran_the_plugin(migrate, fixture_text):
    pool = fixture_text("provisioner.yaml", ("{team: render}", "{k8s.amazonaws.com/accelerator: vgpu}"))
    result = migrate({"app.yaml": f"{pool}---{PLUGIN}---\n{fixture_text('workload.yaml')}"})
    assert result.pool["sharing"] == {"mps": 4}
    assert "labels" not in result.pool
    assert [item["kind"] for item in result.objects("app.yaml")] == ["Deployment", "Service"]
    assert pod_spec(result)["nodeSelector"] == {"eks-gpu/pool": "render"}
    assert result.errors("app.yaml") == []


@pytest.mark.parametrize(("units", "choice"), [(5, "mps: 2"), (3, "mps: 3"), (8, "whole GPUs")])
def test_several_units_become_one_share_and_a_choice(migrate, fixture_text, units, choice):
    result = migrate({"app.yaml": fixture_text("workload.yaml", ("vgpu: 1", f"vgpu: {units}"))})
    assert pod_spec(result)["containers"][0]["resources"]["limits"]["nvidia.com/gpu"] == 1
    assert choice in result.finding("vgpu-several-units")["fix"]


def test_own_memory_fraction_is_pointed_out(migrate, fixture_text):
    text = fixture_text("workload.yaml", ("  env:", "  args: [--gpu_memory_fraction=0.3]\n        env:"))
    assert "1/10" in migrate({"app.yaml": text}).finding("vgpu-memory-setting")["message"]


def test_affinity_for_the_old_label_follows_the_pool(migrate, fixture_text):
    affinity = (
        "affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: "
        "[{matchExpressions: [{key: k8s.amazonaws.com/accelerator, operator: Exists}]}]}}}"
    )
    result = migrate({"app.yaml": fixture_text("workload.yaml", ("hostIPC: true", affinity))})
    assert "accelerator" not in (result.folder / "app.yaml").read_text()
    assert result.errors("app.yaml") == []


@pytest.mark.parametrize("indent", [None, 2])
def test_json_stays_json(migrate, fixture_text, indent):
    items = list(YAML(typ="safe", pure=True).load_all(fixture_text("workload.yaml")))
    result = migrate({"app.json": json.dumps({"kind": "List", "items": items}, indent=indent)})
    rewritten = json.loads((result.folder / "app.json").read_text())["items"]
    assert rewritten == migrate("workload.yaml").objects("workload.yaml")


def test_keys_with_no_value_or_a_block_of_text_are_edited_around(migrate, fixture_text):
    script = "        command:\n        - |\n          run  # not a comment\n\n        ports:\n"
    changes = (("        volumeMounts:", script + "        volumeMounts:"), ("emptyDir: {}", "emptyDir:"))
    result = migrate({"app.yaml": fixture_text("workload.yaml", *changes)})
    assert script + "      volumes:" in (result.folder / "app.yaml").read_text()
    assert "workload-restyled" not in result.codes


def test_alias_that_changes_with_its_anchor_stays_an_alias(migrate, fixture_text):
    changes = (("limits: {", "limits: &same {"), ("vgpu: 1}", "vgpu: 1}\n          requests: *same"))
    result = migrate({"app.yaml": fixture_text("workload.yaml", *changes)})
    assert "requests: *same" in (result.folder / "app.yaml").read_text()
    assert result.errors("app.yaml") == []


def test_anchor_shared_with_what_must_not_change_is_written_out(migrate, fixture_text):
    changes = (("nodeSelector:", "nodeSelector: &old"), ("emptyDir: {}", "csi: {volumeAttributes: *old}"))
    result = migrate({"app.yaml": fixture_text("workload.yaml", *changes)})
    spec, text = pod_spec(result), (result.folder / "app.yaml").read_text()
    assert spec["nodeSelector"] == {"eks-gpu/pool": "shared"}
    assert spec["volumes"][0]["csi"]["volumeAttributes"] == {"k8s.amazonaws.com/accelerator": "vgpu"}
    assert 'value: "on"' in text
    assert "# one for each gate" in text
    assert "workload-restyled" in result.codes


def test_files_of_one_name_do_not_replace_each_other(migrate, fixture_text):
    text = fixture_text("workload.yaml")
    result = migrate({"a/eks-gpu.yaml": text, "b/eks-gpu.yaml": text})
    assert sorted(p.name for p in result.folder.iterdir()) == [
        "eks-gpu-2.yaml",
        "eks-gpu-3.yaml",
        "eks-gpu.yaml",
    ]


def test_request_outside_a_pod_template_is_pointed_out(migrate):
    result = migrate({"values.yaml": "resources: {limits: {k8s.amazonaws.com/vgpu: 1}}"})
    assert "virtual GPUs" in result.finding("not-read")["message"]

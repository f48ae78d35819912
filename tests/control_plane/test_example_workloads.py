import runpy

import pytest
from ruamel.yaml import YAML

from tests.rig.cli import report
from tests.rig.pool_nodes import apply_all, launch, pod
from tests.rig.synth import synthesize
from tests.rig.tools import ROOT, wait_for

CONFIG = ROOT / "examples" / "mps-and-efa.yaml"


@pytest.fixture
def nodes(cluster):
    assembly = synthesize(CONFIG)
    apply_all(cluster, assembly, "ml-pool-inference", "ml-pool-training")
    launch(cluster, assembly, "ml-pool-inference", "shared")
    (overlay,) = assembly.objects("NodeOverlay", "ml-pool-training")
    devices = overlay["spec"]["capacity"] | {"vpc.amazonaws.com/efa": "32"}
    for name in ("p5-a", "p5-b"):
        launch(cluster, assembly, "ml-pool-training", name, "p5.48xlarge", devices)
    yield cluster
    for service in cluster.list("Service", "default"):
        if service["metadata"]["name"] != "kubernetes":
            cluster.delete(service)


def printed(script, capsys):
    runpy.run_path(str(ROOT / "examples" / script), run_name="__main__")
    return capsys.readouterr().out


def placed(cluster, text, count):
    for item in filter(None, YAML(typ="safe").load_all(text)):
        cluster.create(item)
    pods = wait_for(lambda: len(found := cluster.list("Pod", "default")) == count and found, "the pods")
    return sorted(str(cluster.scheduled(item["metadata"]["name"])) for item in pods)


def test_the_inference_service_fills_one_shared_gpu(nodes, capsys):
    text = printed("inference_service.py", capsys)
    assert placed(nodes, text, 4) == ["shared"] * 4
    nodes.create(
        pod("fifth", 1, tolerations=[{"operator": "Exists"}], nodeSelector={"eks-gpu/pool": "inference"})
    )
    assert nodes.scheduled("fifth") is None
    assert report("check", "-c", CONFIG, "-", stdin=text)["ok"]


def test_the_training_job_takes_two_nodes_with_all_their_efa_interfaces(nodes, capsys):
    text = printed("training_job.py", capsys)
    assert placed(nodes, text, 2) == ["p5-a", "p5-b"]
    worker = nodes.list("Pod", "default")[0]
    limits = worker["spec"]["containers"][0]["resources"]["limits"]
    assert limits == {"nvidia.com/gpu": "8", "vpc.amazonaws.com/efa": "32", "hugepages-2Mi": "5Gi"}
    assert worker["metadata"]["annotations"]["karpenter.sh/do-not-disrupt"] == "true"
    assert report("check", "-c", CONFIG, "-", stdin=text)["ok"]


def test_the_readmes_pod_lands_on_a_share(nodes):
    assert placed(nodes, (ROOT / "examples" / "gpu-pod.yaml").read_text(), 1) == ["shared"]


def test_the_two_pool_example_is_at_most_20_lines():
    assert len(CONFIG.read_text().splitlines()) <= 20

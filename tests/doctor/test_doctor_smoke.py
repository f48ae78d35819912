import shlex
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest
from ruamel.yaml import YAML

from eks_gpu.doctor import smoke
from eks_gpu.doctor.cluster.api import Api
from tests.doctor.staging import (
    GPU,
    GPU_TAINT,
    codes,
    documented,
    gpu_node,
    login,
    nodepool,
    placed_pods,
    set_state,
    shared,
    text,
)
from tests.rig.cli import eks_gpu, report
from tests.rig.tools import wait_for

A10G = "GPU 0: NVIDIA A10G (UUID: GPU-1)\n"
SMOKE = "app.kubernetes.io/name=eks-gpu-smoke"


@pytest.fixture(autouse=True)
def quick(monkeypatch, tmp_path):
    monkeypatch.setattr(smoke, "POLL_SECONDS", 0.05)
    monkeypatch.chdir(tmp_path)


def finish(cluster, output, code=0):
    """End the job's pod, once the scheduler has placed it, as a kubelet would."""
    [item] = placed_pods(cluster, SMOKE, 1)
    ended = {"terminated": {"exitCode": code, "message": output}}
    set_state(cluster, item, ended, "Failed" if code else "Succeeded")


def run(cluster, *args, kubeconfig=None):
    return report("doctor", "--smoke", "gpu", "--kubeconfig", kubeconfig or cluster.kubeconfig, *args)


def test_documented_smoke_test_warns_first_waits_for_a_node_and_cleans_up(cluster, tmp_path, monkeypatch):
    taints = [GPU_TAINT, {"key": "team", "value": "a", "effect": "NoExecute"}]
    nodepool(cluster, "inference", taints=taints)
    roles = YAML(typ="safe").load_all(*documented("yaml"))
    monkeypatch.setenv("KUBECONFIG", str(login(cluster, tmp_path, "doctor-smoke", *roles)))
    [command] = [line for block in documented("sh") for line in block.splitlines() if "--smoke" in line]
    stages, stage = [], smoke.SmokeTest._stage
    monkeypatch.setattr(smoke.SmokeTest, "_stage", lambda *args: stages.append(stage(*args)) or stages[-1])

    def launch():
        wait_for(lambda: any("has 0 nodes" in seen for seen in stages), "the job to wait")
        gpu_node(cluster, "new", pool="inference", taints=taints)
        finish(cluster, A10G)

    with ThreadPoolExecutor() as threads:
        karpenter = threads.submit(launch)
        shown = eks_gpu(*shlex.split(command, comments=True)[1:])
        karpenter.result()

    assert shown.exit_code == 0
    assert shown.stderr.startswith("The smoke test may start a paid GPU instance")
    assert "Waiting for a GPU: the pool has 0 nodes" in shown.stderr
    assert "The job saw one NVIDIA A10G on node new." in shown.stderr
    assert cluster.list("Job") == []
    wait_for(lambda: not cluster.list("Pod"), "the job's pod to go")


@pytest.mark.parametrize(
    ("labels", "output", "exit_code", "code", "said"),
    [
        ({}, "sh: nvidia-smi: command not found", 127, "smoke-failed", "command not found"),
        ({}, "No devices found.", 0, "smoke-failed", "listed no GPU"),
        (
            {},
            "GPU 0: Tesla T4 (UUID: GPU-1)",
            0,
            "smoke-wrong-gpu",
            "saw Tesla T4, but g5.xlarge has 1x A10G",
        ),
        ({}, A10G + A10G, 0, "smoke-wrong-gpu", "saw 2"),
        (shared("mig", 1), A10G, 0, "smoke-wrong-gpu", "no MIG slice"),
    ],
)
def test_job_that_saw_no_gpu_or_the_wrong_one_fails(cluster, labels, output, exit_code, code, said):
    cluster.ensure_namespace("doctor-strict", {"pod-security.kubernetes.io/enforce": "restricted"})
    gpu_node(cluster, "a", labels=labels)
    with ThreadPoolExecutor() as threads:
        threads.submit(finish, cluster, output, exit_code)
        found = run(cluster, "--smoke-namespace", "doctor-strict")
    assert said in text(found, code)
    assert cluster.list("Job") == []


def test_timeout_says_why_the_pod_waited_and_cleans_up(cluster):
    nodepool(cluster, "gpu", limits={GPU: "0"})
    found = run(cluster, "--smoke-timeout", "1s")
    assert [code for code, _ in codes(found)] == ["pool-at-limit", "smoke-timeout"]
    assert cluster.list("Job") == []


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_interrupted_test_deletes_its_job(cluster, number):
    nodepool(cluster, "gpu")

    def say(line):
        if line.startswith("Created"):
            assert len(cluster.list("Job")) == 1
            signal.getsignal(number)(number, None)

    [finding] = smoke.SmokeTest(Api(cluster.kubeconfig), "gpu", say).run()
    assert finding.message == "was interrupted."
    assert cluster.list("Job") == []


def test_progress_shows_why_the_jobs_pod_is_refused(cluster):
    nodepool(cluster, "gpu")
    cluster.ensure_namespace("doctor-quota")
    metadata, hard = {"name": "none", "namespace": "doctor-quota"}, {"hard": {"pods": "0"}}
    quota = cluster.create({"apiVersion": "v1", "kind": "ResourceQuota", "metadata": metadata, "spec": hard})
    cluster.patch(quota, {"status": hard | {"used": {"pods": "0"}}}, "status")
    lines = []

    def say(line):
        lines.append(line)
        if "exceeded quota" in line:
            raise KeyboardInterrupt

    smoke.SmokeTest(Api(cluster.kubeconfig), "gpu", say, "doctor-quota", timeout=30).run()
    assert any("Waiting for the job's pod: Error creating" in line for line in lines)


def test_unknown_pool_or_a_denied_job_starts_nothing(cluster, tmp_path):
    nodepool(cluster, "gpus")
    assert "Did you mean gpus?" in text(run(cluster), "unknown-pool")
    nodepool(cluster, "gpu")
    reader = next(YAML(typ="safe").load_all(*documented("yaml")))
    found = run(cluster, kubeconfig=login(cluster, tmp_path, "doctor-reader", reader))
    assert codes(found) == [("could-not-check", "smoke test of gpu")]
    assert cluster.list("Job") == []


def test_job_that_cannot_be_deleted_is_reported_and_expires_by_itself(cluster, tmp_path):
    gpu_node(cluster, "a")
    reader, _, jobs = YAML(typ="safe").load_all(*documented("yaml"))
    jobs["rules"][0]["verbs"].remove("delete")
    with ThreadPoolExecutor() as threads:
        threads.submit(finish, cluster, A10G)
        found = run(cluster, kubeconfig=login(cluster, tmp_path, "doctor-no-delete", reader, jobs))
    [job] = cluster.list("Job")
    assert f"kubectl delete job -n default {job['metadata']['name']}" in text(found, "smoke-left-behind")
    assert (job["spec"]["activeDeadlineSeconds"], job["spec"]["ttlSecondsAfterFinished"]) == (960, 60)
    assert found["smoke"] == {"pool": "gpu", "node": "a", "gpu": "NVIDIA A10G"}


@pytest.mark.parametrize(
    ("reported", "model", "same"),
    [
        ("NVIDIA A100-SXM4-40GB", "A100", True),
        ("NVIDIA T4G", "T4g", True),
        ("NVIDIA GB200", "B200", True),
        ("NVIDIA RTX PRO 6000 Blackwell Server Edition", "RTX PRO Server 6000", True),
        ("NVIDIA L40S", "L4", False),
    ],
)
def test_models_are_matched_across_spellings(reported, model, same):
    assert smoke.is_model(reported, model) == same

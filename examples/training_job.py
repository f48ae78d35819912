"""A job on two whole p5 nodes, with EFA: `python examples/training_job.py | kubectl apply -f -`."""

from pathlib import Path

import aws_cdk as cdk
import cdk8s
import cdk8s_plus_27 as kplus

from eks_gpu import GpuDeployment, GpuPool, load_config

NODES = 2


def build(app: cdk8s.App, pool: GpuPool) -> cdk8s.Chart:
    chart = cdk8s.Chart(app, "training", disable_resource_name_hashes=True)
    job = kplus.Job(chart, "job", metadata=cdk8s.ApiObjectMetadata(name="train"), select=False)
    worker = job.add_container(
        image="registry.example.com/trainer:1.0",
        command=["torchrun", f"--nnodes={NODES}", "--nproc-per-node=8"],
        args=["--rdzv-backend=c10d", "--rdzv-endpoint=train-0.train:29400", "train.py"],
        resources=kplus.ContainerResources(
            cpu=kplus.CpuResources(request=kplus.Cpu.units(96)),
            memory=kplus.MemoryResources(request=cdk8s.Size.gibibytes(1024)),
        ),
    )
    for path, medium in (("/dev/shm", kplus.EmptyDirMedium.MEMORY), ("/tmp", None)):
        name = path.rpartition("/")[2]
        worker.mount(path, kplus.Volume.from_empty_dir(chart, name, name, medium=medium))
    # All eight GPUs, and so all 32 EFA interfaces and their hugepages.
    pool.place(job, gpus=8)

    # An indexed Job behind a headless Service gives the first worker a name that the others can find.
    settings = {
        "completionMode": "Indexed",
        "completions": NODES,
        "parallelism": NODES,
        "template/spec/subdomain": "train",
    }
    for key, value in settings.items():
        cdk8s.ApiObject.of(job).add_json_patch(cdk8s.JsonPatch.add(f"/spec/{key}", value))
    workers = kplus.k8s.ServiceSpec(cluster_ip="None", selector={"job-name": "train"})
    kplus.k8s.KubeService(chart, "workers", metadata=kplus.k8s.ObjectMeta(name="train"), spec=workers)
    return chart


if __name__ == "__main__":
    deployment = GpuDeployment(cdk.App(), load_config(Path(__file__).with_name("mps-and-efa.yaml")))
    application = cdk8s.App()
    build(application, deployment.pools["training"])
    print(application.synth_yaml())

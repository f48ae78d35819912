"""Four replicas on one shared GPU: `python examples/inference_service.py | kubectl apply -f -`."""

from pathlib import Path

import aws_cdk as cdk
import cdk8s
import cdk8s_plus_27 as kplus

from eks_gpu import GpuDeployment, GpuPool, load_config


def build(app: cdk8s.App, pool: GpuPool) -> cdk8s.Chart:
    chart = cdk8s.Chart(app, "inference", disable_resource_name_hashes=True)
    server = kplus.Deployment(chart, "server", replicas=4)
    server.add_container(
        image="registry.example.com/model-server:1.0",
        port_number=8000,
        # A share comes with a little under a quarter of the node. `eks-gpu check` prints how much.
        resources=kplus.ContainerResources(
            cpu=kplus.CpuResources(request=kplus.Cpu.millis(750)),
            memory=kplus.MemoryResources(request=cdk8s.Size.gibibytes(3), limit=cdk8s.Size.gibibytes(3)),
        ),
    )
    server.expose_via_service()
    pool.place(server)
    return chart


if __name__ == "__main__":
    deployment = GpuDeployment(cdk.App(), load_config(Path(__file__).with_name("mps-and-efa.yaml")))
    application = cdk8s.App()
    build(application, deployment.pools["inference"])
    print(application.synth_yaml())

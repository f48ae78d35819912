"""AWS's EFA device plugin for one pool."""

from cdk8s_plus_27 import k8s

from eks_gpu.catalog.versions import IMAGES
from eks_gpu.k8s.agent import DEVICE_PLUGINS, AgentChart, host_volume, requests
from eks_gpu.spec.pool import Pool


class EfaPluginChart(AgentChart):
    def __init__(self, pool: Pool, namespace: str, registry: str) -> None:
        super().__init__("efa-device-plugin", pool, namespace)
        paths = {"device-plugins": DEVICE_PLUGINS, "infiniband": "/dev/infiniband"}
        container = k8s.Container(
            name="efa-device-plugin",
            image=f"{registry}/{IMAGES['efa_plugin']}",
            resources=requests("efa"),
            security_context=k8s.SecurityContext(privileged=True, run_as_user=0),
            volume_mounts=[k8s.VolumeMount(name=name, mount_path=path) for name, path in paths.items()],
        )
        volumes = [host_volume(name, path) for name, path in paths.items()]
        self.add_daemon_set(host_network=True, containers=[container], volumes=volumes)

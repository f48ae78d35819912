"""The namespace of the node agents."""

from cdk8s_plus_27 import k8s

from eks_gpu.k8s.chart import Chart


class NamespaceChart(Chart):
    def __init__(self, name: str) -> None:
        super().__init__()
        # Device plugins mount host paths, and MPS needs the host's process ids: no lower level admits them.
        labels = {f"pod-security.kubernetes.io/{mode}": "privileged" for mode in ("enforce", "audit", "warn")}
        k8s.KubeNamespace(self, "namespace", metadata=k8s.ObjectMeta(name=name, labels=labels))

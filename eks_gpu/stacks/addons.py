"""`<name>-addons`."""

from dataclasses import dataclass, replace

from aws_cdk import aws_eks_v2 as eks
from constructs import Construct

from eks_gpu.catalog import versions
from eks_gpu.constructs.autoscaler import ClusterAutoscaler
from eks_gpu.constructs.aws_calls import ensure_spot_role
from eks_gpu.constructs.karpenter import Karpenter
from eks_gpu.constructs.kubectl import KubectlAccess
from eks_gpu.constructs.namespace import GpuNamespace
from eks_gpu.constructs.tags import tag_resources
from eks_gpu.spec.config import Config
from eks_gpu.spec.config_spec import ExistingKarpenter
from eks_gpu.stacks.base import ClusterExports, DeploymentStack


@dataclass(frozen=True)
class AddonsExports:
    cluster: ClusterExports
    namespace: str
    karpenter: ExistingKarpenter | None


class AddonsStack(DeploymentStack):
    def __init__(self, scope: Construct, config: Config, exports: ClusterExports) -> None:
        super().__init__(scope, config, "addons", "the autoscalers and the GPU namespace")
        spec = config.spec
        cluster = self.import_cluster(exports)
        if not exports.kubectl_service_token:
            access = KubectlAccess(self, "Kubectl", cluster=cluster, kubernetes_version=spec.cluster.version)
            cluster, token = access.cluster, self.publish("KubectlServiceToken", access.service_token)
            exports = replace(exports, kubectl_service_token=token)
        namespace = GpuNamespace(self, "Namespace", cluster=cluster)
        self._controllers: list[Construct] = []
        karpenter = self._karpenter(cluster)
        if spec.addons.cluster_autoscaler == "install":
            autoscaler = ClusterAutoscaler(
                self,
                "Autoscaler",
                cluster=cluster,
                mirrors=spec.mirrors,
                kubernetes_version=spec.cluster.version,
            )
            self._controllers.append(autoscaler)
        if spec.cluster.existing and spec.cluster.existing.install_pod_identity_agent:
            agent = eks.CfnAddon(
                self, "PodIdentityAgent", cluster_name=spec.name, addon_name="eks-pod-identity-agent"
            )
            for controller in self._controllers:
                controller.node.add_dependency(agent)
        tag_resources(self, spec.tags)
        self.exports = AddonsExports(exports, self.publish("Namespace", namespace.name), karpenter)

    def _karpenter(self, cluster: eks.ICluster) -> ExistingKarpenter | None:
        spec, addons = self.config.spec, self.config.spec.addons
        if addons.karpenter == "none":
            return None
        if addons.karpenter == "existing":
            ensure_spot_role(self)
            return ExistingKarpenter(
                version=addons.karpenter_version or versions.KARPENTER,
                node_overlays=addons.node_overlays,
                controller_role_name=addons.karpenter_role_name,
            )
        karpenter = Karpenter(
            self,
            "Karpenter",
            cluster=cluster,
            node_overlays=addons.node_overlays,
            mirrors=spec.mirrors,
            kubernetes_version=spec.cluster.version,
        )
        self._controllers.append(karpenter)
        role = self.publish("KarpenterRoleName", karpenter.controller_role.role_name)
        return karpenter.attributes.model_copy(update={"controller_role_name": role})

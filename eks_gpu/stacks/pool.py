"""`<name>-pool-<pool>`."""

from typing import Any

from constructs import Construct

from eks_gpu.constructs.karpenter_pool import KarpenterGpuPool
from eks_gpu.constructs.node_group_pool import NodeGroupGpuPool
from eks_gpu.constructs.pool import GpuPool
from eks_gpu.constructs.tags import tag_resources
from eks_gpu.spec.config import Config
from eks_gpu.spec.pool import NAMESPACE, POOL_LABEL, Pool
from eks_gpu.stacks.addons import AddonsExports
from eks_gpu.stacks.base import DeploymentStack


class PoolStack(DeploymentStack):
    pool: GpuPool

    def __init__(self, scope: Construct, config: Config, pool: Pool, addons: AddonsExports) -> None:
        super().__init__(scope, config, f"pool-{pool.name}", f"the GPU pool {pool.name}")
        spec = config.spec
        # An existing cluster's version is only a guess unless it is stated, and EKS then follows the cluster.
        stated = not spec.cluster.existing or "version" in spec.cluster.model_fields_set
        keywords: dict[str, Any] = {
            **{key: getattr(pool.spec, key) for key in pool.spec.model_fields_set - {"provisioner"}},
            "cluster": self.import_cluster(addons.cluster),
            "pool_name": pool.name,
            "namespace": NAMESPACE,
            "kubernetes_version": spec.cluster.version if stated or pool.spec.ami_release else None,
            "mirrors": spec.mirrors,
            "custom_instance_types": spec.custom_instance_types,
            "tags": pool.tags,
        }
        if addons.karpenter and pool.on_karpenter:
            self.pool = KarpenterGpuPool(self, "Pool", karpenter=addons.karpenter, **keywords)
            if role := addons.karpenter.controller_role_name:
                self.output("KarpenterRoleName", role)
        else:
            self.pool = group = NodeGroupGpuPool(self, "Pool", **keywords)
            self.output("NodegroupName", group.nodegroup_name)
            self.output("NodegroupArn", group.nodegroup_arn)
            self.output("LaunchTemplateId", group.launch_template.ref)
        if pool.spec.ami_id:
            # CDK puts the function that describes the cluster beside the pool.
            tag_resources(self, pool.tags)
        self.output("NodeRoleArn", self.pool.node_role.role_arn)
        self.output("NodeLabels", ",".join(f"{key}={value}" for key, value in pool.labels.items()))
        # This output and KarpenterRoleName import from the add-ons, so CloudFormation itself refuses to
        # remove the namespace or the controller while the pool stands.
        self.output("AgentPods", f"kubectl get pods -n {addons.namespace} -l {POOL_LABEL}={pool.name}")

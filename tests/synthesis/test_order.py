"""CloudFormation makes resources in dependency order, and deletes them in the reverse."""

import pytest

from eks_gpu.spec.values import seconds
from tests.rig.everything import EVERYTHING, POOLS
from tests.rig.synth import CHART, MANIFEST, synthesize

KARPENTER_POOLS = [f"ml-pool-{name}" for name in POOLS if name.startswith("k-")]
NODE_GROUPS = [f"ml-pool-{name}" for name in POOLS if name.startswith("g-")]


@pytest.fixture(scope="module")
def assembly():
    return synthesize(EVERYTHING)


def not_before(assembly, last, stack):
    """The stack's resources that are not made before `last`. Nodes can do without a Service."""
    others = [
        r for r in assembly.resources(stack=stack) if r.id not in assembly.needs(stack, last.id) | {last.id}
    ]
    return [kind for r in others if (kind := r.object["kind"] if r.type == MANIFEST else r.type) != "Service"]


def test_crds_permissions_and_queue_precede_the_controller_and_outlive_it(assembly):
    (controller,) = [chart for chart in assembly.resources(CHART) if chart["Chart"] == "karpenter"]
    others = [
        r for r in assembly.resources(stack="ml-addons") if r.id.startswith("Karpenter") and r != controller
    ]
    assert {CHART, "AWS::IAM::ManagedPolicy", "AWS::EKS::PodIdentityAssociation"} <= {r.type for r in others}
    assert [r.id for r in others if not assembly.precedes(r, controller)] == []


def test_the_autoscaler_starts_after_its_identity_and_roles(assembly):
    deployment = assembly.manifest("Deployment")
    others = [
        r for r in assembly.resources(stack="ml-addons") if r.id.startswith("Autoscaler") and r != deployment
    ]
    assert others and all(assembly.precedes(r, deployment) for r in others)


@pytest.mark.parametrize("stack", KARPENTER_POOLS)
def test_all_that_nodes_need_stands_until_the_node_class_has_waited_for_them(assembly, stack):
    node_class, node_pool = assembly.manifest("EC2NodeClass", stack), assembly.manifest("NodePool", stack)
    assert not_before(assembly, node_class, stack) == ["NodePool"]
    assert assembly.precedes(node_class, node_pool)


@pytest.mark.parametrize("stack", NODE_GROUPS)
def test_a_node_group_comes_last_in_its_stack_and_goes_first(assembly, stack):
    assert not_before(assembly, assembly.one("AWS::EKS::Nodegroup", stack), stack) == []


def test_pools_go_before_the_controller_the_cluster_and_nat(assembly):
    for stack in KARPENTER_POOLS + NODE_GROUPS:
        assert assembly.stacks_below(stack) == {"ml-addons", "ml-cluster", "ml-network"}
    assert assembly.stacks_below("ml-addons") == {"ml-cluster", "ml-network"}


def test_cloudformation_itself_refuses_to_remove_karpenter_under_a_pool(assembly):
    for stack in KARPENTER_POOLS:
        assert '"Fn::ImportValue": "ml-addons:KarpenterRoleName"' in assembly.files[stack].read_text()


def test_a_pod_that_will_not_drain_cannot_hold_a_delete_past_the_handlers_limit(assembly):
    limits = {
        pool["spec"]["template"]["spec"]["terminationGracePeriod"] for pool in assembly.objects("NodePool")
    }
    assert limits and all(seconds(limit) <= 450 for limit in limits)


def test_each_manifest_holds_one_object_and_overwrites_nothing(assembly):
    for manifest in assembly.resources(MANIFEST):
        assert manifest.object["kind"] in manifest.id
        assert not manifest.properties.keys() & {"Overwrite", "PruneLabel", "SkipValidation"}

"""The constructs inside other people's apps."""

import json

import aws_cdk as cdk
import pytest
from aws_cdk import aws_ec2 as ec2
from aws_cdk import aws_eks as legacy
from aws_cdk import aws_eks_v2 as eks
from aws_cdk import aws_iam as iam
from aws_cdk.lambda_layer_kubectl_v36 import KubectlV36Layer

from eks_gpu import (
    ConfigError,
    ExistingKarpenter,
    GpuCluster,
    GpuDeployment,
    GpuNetwork,
    Karpenter,
    KarpenterGpuPool,
    KubectlAccess,
    NodeGroupGpuPool,
    parse_config,
)
from examples import complete_app, organisation_app
from tests.rig.synth import BASE, CHART, EXISTING, MANIFEST, assembly_of

THEIRS = ExistingKarpenter(version="1.14.1", controller_role_name="theirs")


def both_pools(scope, cluster, karpenter=THEIRS):
    KarpenterGpuPool(scope, "Fast", cluster=cluster, karpenter=karpenter, sharing={"mps": 2})
    NodeGroupGpuPool(scope, "Steady", cluster=cluster)


def test_the_complete_example_needs_no_region_or_account(app):
    complete_app.build(app)
    assembly = assembly_of(app)
    assert assembly.resources(MANIFEST, "Base") == []
    assert assembly.objects("NodeOverlay")[0]["spec"]["capacity"] == {"nvidia.com/gpu": "4"}
    assert len(assembly.one("AWS::EKS::Nodegroup", "Gpus")["Subnets"]) == 1
    (efa,) = [item for item in assembly.objects("DaemonSet") if item["metadata"]["name"].startswith("efa")]
    assert efa["spec"]["template"]["spec"]["containers"][0]["image"].startswith(
        "602401143452.dkr.ecr.us-west-2."
    )
    # The cluster's name is a reference here, and still reaches the keys of the conditions.
    lifecycle = next(p for p in assembly.resources("AWS::IAM::ManagedPolicy") if "NodeLifecycle" in p.id)
    conditions = json.loads(lifecycle["PolicyDocument"])["Statement"][1]["Condition"]
    assert conditions["StringEquals"] == {"aws:ResourceTag/kubernetes.io/cluster/ml": "owned"}


def test_the_organisations_example_adds_a_pool_to_a_cluster_that_it_does_not_own(app):
    organisation_app.build(app)
    assembly = assembly_of(app)
    assert assembly.resources("AWS::EKS::Cluster") == assembly.resources(CHART) == []
    assert [entry["ClusterName"] for entry in assembly.resources("AWS::EKS::AccessEntry")] == ["platform"] * 2
    assert assembly.objects("DaemonSet")[0]["metadata"]["namespace"] == "kube-system"


def test_two_whole_deployments_stand_in_one_stack_of_a_stage_each_in_order(app):
    stack = cdk.Stack(cdk.Stage(app, "Prod"), "All")
    role = iam.Role(stack, "Admin", assumed_by=iam.AccountRootPrincipal())
    for name in ("A", "B"):
        cluster = GpuCluster(
            stack, f"{name}Cluster", vpc=GpuNetwork(stack, f"{name}Network").vpc, admins=[role]
        )
        karpenter = Karpenter(stack, f"{name}Karpenter", cluster=cluster)
        KarpenterGpuPool(stack, f"{name}Pool", pool_name="gpu", cluster=cluster, karpenter=karpenter)
    assembly = assembly_of(app)
    for name in ("A", "B"):
        (node_class,) = [
            r for r in assembly.resources(MANIFEST) if r.id.startswith(f"{name}PoolEC2NodeClass")
        ]
        before = [r for r in assembly.resources() if assembly.precedes(r, node_class)]
        needed = {
            CHART,
            "AWS::EC2::NatGateway",
            "AWS::EC2::Route",
            "AWS::EKS::Nodegroup",
            "AWS::IAM::ManagedPolicy",
        }
        assert needed <= {r.type for r in before if r.id.startswith(name)}
        assert [r.id[0] for r in before if r.type == "AWS::EKS::Cluster"] == [name]
        assert node_class.id not in assembly.needs(node_class.stack, node_class.id), "a cycle"
    admins = [e for e in assembly.resources("AWS::EKS::AccessEntry") if "Prod-All-Admin" in e["PrincipalArn"]]
    assert len(admins) == 2


def test_two_configs_deploy_from_one_app(app):
    for stage, name in (("Dev", "dev"), ("Prod", "prod")):
        config = parse_config(BASE | EXISTING | {"name": name, "pools": {"a": {}}})
        assert list(GpuDeployment(cdk.Stage(app, stage), config).pools) == ["a"]
    assert sorted(assembly_of(app).exports) == [
        f"{name}-addons:{key}"
        for name in ("dev", "prod")
        for key in ("KarpenterRoleName", "KubectlServiceToken", "Namespace")
    ]


@pytest.mark.parametrize("with_provider", [True, False])
def test_an_owned_v2_cluster_takes_pools_from_another_stack(app, with_provider):
    base, team = cdk.Stack(app, "Base"), cdk.Stack(app, "Gpus")
    options = (
        eks.KubectlProviderOptions(kubectl_layer=KubectlV36Layer(base, "Layer")) if with_provider else None
    )
    cluster = eks.Cluster(
        base, "Cluster", version=eks.KubernetesVersion.V1_35, kubectl_provider_options=options
    )
    both_pools(team, cluster, Karpenter(team, "Karpenter", cluster=cluster))
    assembly = assembly_of(app)
    (token,) = {resource["ServiceToken"] for resource in assembly.resources(MANIFEST)}
    assert token.startswith("Base" if with_provider else "Gpus")
    assert assembly.resources(MANIFEST, "Base") == []
    assert assembly.one("AWS::EKS::Addon", "Base")["AddonName"] == "eks-pod-identity-agent"
    assert assembly.one("AWS::EKS::Nodegroup", "Gpus")["Version"] == "1.35"


@pytest.mark.parametrize("mode", [None, legacy.AuthenticationMode.API_AND_CONFIG_MAP])
def test_an_owned_legacy_cluster_admits_the_nodes_in_the_way_that_it_authenticates(app, mode):
    base, team = cdk.Stack(app, "Base"), cdk.Stack(app, "Gpus")
    cluster = legacy.Cluster(
        base,
        "Cluster",
        version=legacy.KubernetesVersion.of("1.36"),
        kubectl_layer=KubectlV36Layer(base, "Layer"),
        authentication_mode=mode,
    )
    both_pools(team, cluster, Karpenter(team, "Karpenter", cluster=cluster))
    assembly = assembly_of(app)
    assert all("RoleArn" in resource.properties for resource in assembly.resources(MANIFEST, "Gpus"))
    entries = assembly.resources("AWS::EKS::AccessEntry", "Gpus")
    if mode:
        assert [entry["Type"] for entry in entries] == ["EC2_LINUX"]
        return
    mapped = {
        role["rolearn"] for role in json.loads(assembly.objects("ConfigMap", "Base")[0]["data"]["mapRoles"])
    }
    names = [r["RoleName"] for r in assembly.resources("AWS::IAM::Role", "Gpus") if "NodeRole" in r.id]
    assert len(names) == 2 and {f"arn:aws:iam::111122223333:role/{name}" for name in names} <= mapped
    assert entries == []


@pytest.mark.parametrize("with_role", [True, False])
def test_an_imported_legacy_cluster_uses_its_kubectl_role_or_gets_a_provider(app, stack, vpc, with_role):
    role = "arn:aws:iam::111122223333:role/kubectl"
    access = {"kubectl_role_arn": role, "kubectl_layer": KubectlV36Layer(stack, "Layer")} if with_role else {}
    cluster = legacy.Cluster.from_cluster_attributes(
        stack, "Cluster", cluster_name="old", vpc=vpc, cluster_security_group_id="sg-01", **access
    )
    both_pools(stack, cluster)
    assembly = assembly_of(app)
    assert {r.properties.get("RoleArn") for r in assembly.resources(MANIFEST)} == {
        role if with_role else None
    }
    assert len(assembly.resources("AWS::EKS::AccessEntry")) == (1 if with_role else 2)


def test_one_kubectl_access_serves_several_stacks(app, stack, vpc):
    bare = eks.Cluster.from_cluster_attributes(
        stack, "Bare", cluster_name="c", vpc=vpc, cluster_security_group_id="sg-01"
    )
    one = ec2.SubnetSelection(availability_zones=["us-west-2b"])
    access = KubectlAccess(stack, "Access", cluster=bare, vpc_subnets=one)
    both_pools(cdk.Stack(app, "Other", env=cdk.Environment(region="us-west-2")), access.cluster)
    assembly = assembly_of(app)
    assert assembly.resources("AWS::Lambda::Function", "Other") == []
    assert {tuple(f["VpcConfig"]["SubnetIds"]) for f in assembly.resources("AWS::Lambda::Function")} == {
        ("subnet-0b",)
    }


@pytest.mark.parametrize("module", [eks, legacy], ids=["v2", "legacy"])
@pytest.mark.parametrize("missing", ["vpc", "cluster_security_group_id"])
def test_an_import_that_lacks_an_attribute_says_which(stack, vpc, module, missing):
    attributes = {"cluster_name": "c", "vpc": vpc, "cluster_security_group_id": "sg-01"} | {missing: None}
    with pytest.raises(ConfigError, match=f"cluster: was imported without {missing}"):
        both_pools(stack, module.Cluster.from_cluster_attributes(stack, "Cluster", **attributes))

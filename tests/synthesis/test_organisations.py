"""What users already own, and what their organisations require."""

import json
import re

from tests.rig.everything import EVERYTHING, POOLS
from tests.rig.synth import BASE, CHART, EXISTING, MANIFEST, on_existing_cluster, synthesize

TOKEN = "arn:aws:lambda:us-west-2:111122223333:function:kubectl"


def test_an_existing_vpc_gets_no_network_stack():
    assembly = synthesize(BASE | {"network": EXISTING["network"], "pools": {"a": {"zones": ["us-west-2b"]}}})
    assert sorted(assembly.templates) == ["ml-addons", "ml-cluster", "ml-pool-a"]
    assert assembly.one("AWS::EKS::Cluster")["ResourcesVpcConfig"]["SubnetIds"] == [
        "subnet-0000000a",
        "subnet-0000000b",
    ]
    assert assembly.objects("EC2NodeClass")[0]["spec"]["subnetSelectorTerms"] == [{"id": "subnet-0000000b"}]


def test_an_existing_cluster_gets_one_kubectl_provider_whose_access_outlives_all_it_applies():
    assembly = on_existing_cluster(a={})
    assert sorted(assembly.templates) == ["ml-addons", "ml-pool-a"]
    entry = assembly.one("AWS::EKS::AccessEntry", "ml-addons")
    (handler,) = [f for f in assembly.resources("AWS::Lambda::Function") if "Layers" in f.properties]
    assert (entry["ClusterName"], entry["PrincipalArn"]) == ("ml", handler["Role"])
    assert handler["VpcConfig"]["SecurityGroupIds"] == ["sg-0123456789abcdef0"]
    applied = assembly.resources(MANIFEST) + assembly.resources(CHART)
    assert len({resource["ServiceToken"] for resource in applied}) == 1
    assert all(assembly.precedes(entry, resource) for resource in applied)


def test_an_existing_provider_and_karpenter_are_used_as_they_are():
    cluster = {"existing": {"security_group_id": "sg-01", "kubectl_service_token": TOKEN}}
    addons = {"karpenter": "existing", "karpenter_version": "1.13.0", "karpenter_role_name": "theirs"}
    pools = {"a": {}, "b": {}, "c": {"provisioner": "node-group"}}
    assembly = synthesize(BASE | EXISTING | {"cluster": cluster, "addons": addons, "pools": pools})
    assert {resource["ServiceToken"] for resource in assembly.resources(MANIFEST)} == {TOKEN}
    assert assembly.resources(CHART) == assembly.resources("AWS::EKS::AccessEntry", "ml-addons") == []
    grants = [assembly.one("AWS::IAM::Policy", f"ml-pool-{name}") for name in "ab"]
    assert [grant["Roles"] for grant in grants] == [["theirs"]] * 2
    assert grants[0]["PolicyName"] != grants[1]["PolicyName"]
    assert "Version" not in assembly.one("AWS::EKS::Nodegroup").properties, "the version was not stated"


def test_the_pod_identity_agent_is_added_on_request_before_the_controllers():
    cluster = {"existing": {"security_group_id": "sg-01", "install_pod_identity_agent": True}}
    assembly = synthesize(BASE | EXISTING | {"cluster": cluster})
    assert all(
        assembly.precedes(assembly.one("AWS::EKS::Addon"), chart) for chart in assembly.resources(CHART)
    )
    assert on_existing_cluster().resources("AWS::EKS::Addon") == []


def test_every_role_has_the_permissions_boundary_and_the_tags():
    roles = synthesize(EVERYTHING).resources("AWS::IAM::Role")
    assert len(roles) > len(POOLS)
    assert {role["PermissionsBoundary"] for role in roles} == {"arn:aws:iam::111122223333:policy/boundary"}
    assert [
        role.id
        for role in roles
        if {"Key": "team", "Value": "platform"} not in role.properties.get("Tags", [])
    ] == []


def test_tags_reach_every_instance_and_disk():
    assembly = synthesize(EVERYTHING)
    for template in assembly.resources("AWS::EC2::LaunchTemplate"):
        tagged = {t["ResourceType"]: t["Tags"] for t in template["LaunchTemplateData"]["TagSpecifications"]}
        assert all({"Key": "team", "Value": "platform"} in tagged[kind] for kind in ("instance", "volume"))
    assert assembly.objects("EC2NodeClass", "ml-pool-k-sliced")[0]["spec"]["tags"] == {
        "team": "platform",
        "cost": "shared",
    }
    assert not any("tags" in artifact["properties"] for artifact in assembly.artifacts.values())


def test_with_mirrors_no_public_registry_is_named():
    mirrors = {name: f"mirror.example.com/{name}" for name in ("nvidia", "karpenter", "kubernetes", "eks")}
    pools = {"a": {"instance_types": ["p5.48xlarge"], "efa": True, "metrics": True, "sharing": {"mps": 2}}}
    assembly = synthesize(
        BASE | EXISTING | {"mirrors": mirrors, "addons": {"cluster_autoscaler": "install"}, "pools": pools}
    )
    text = json.dumps([r.properties for r in assembly.resources(MANIFEST) + assembly.resources(CHART)])
    assert not re.search(r"nvcr\.io|public\.ecr\.aws|registry\.k8s\.io|dkr\.ecr", text)
    assert all(f"{mirror}/" in text for mirror in mirrors.values())


def test_no_arn_assumes_the_aws_partition():
    pools = {name: POOLS[name] | {"zones": None} for name in ("k-efa", "g-image")}
    config = {"name": "ml", "region": "cn-north-1", "network": {"zones": ["cn-north-1a", "cn-north-1b"]}}
    config |= {
        "addons": {"cluster_autoscaler": "install"},
        "mirrors": {"eks": "m.example.cn"},
        "pools": pools,
    }
    texts = [path.read_text() for path in synthesize(config).files.values()]
    assert len(texts) == 5 and not any("arn:aws:" in text for text in texts)

import email
import tomllib

import pytest

from eks_gpu.catalog.instances import instance_types
from tests.rig.everything import EVERYTHING
from tests.rig.pool_nodes import GPU, user_data
from tests.rig.synth import BASE, EXISTING, on_existing_cluster, synthesize


def spec(kind, pool, assembly=None):
    (item,) = (assembly or synthesize(EVERYTHING)).objects(kind, f"ml-pool-{pool}")
    return item["spec"]


def requirements(given):
    return {requirement["key"]: requirement["values"] for requirement in given["requirements"]}


def overlays(pool):
    specs = [item["spec"] for item in synthesize(EVERYTHING).objects("NodeOverlay", f"ml-pool-{pool}")]
    assert all(requirements(s)["karpenter.sh/nodepool"] == [pool] for s in specs)
    return {requirements(s)["karpenter.k8s.aws/instance-gpu-count"][0]: s["capacity"] for s in specs}


@pytest.mark.parametrize(
    ("pool", "capacities", "limit"),
    [
        ("k-whole", {}, "4"),
        ("k-mps", {"1": {GPU: "4"}, "4": {GPU: "16"}}, "64"),
        ("k-sliced", {"1": {GPU: "3"}}, "12"),
        ("k-mig", {"8": {GPU: "56"}}, "224"),
        ("k-fraction", {"0": {GPU: "1"}}, "4"),
        ("k-efa", {"8": {"hugepages-2Mi": "10256Mi"}}, "32"),
    ],
)
def test_overlays_and_the_cap_count_shares(pool, capacities, limit):
    assert overlays(pool) == capacities
    assert spec("NodePool", pool)["limits"] == {GPU: limit}


def test_without_overlays_a_shared_pool_is_still_capped():
    assembly = synthesize(
        BASE
        | EXISTING
        | {"addons": {"node_overlays": False}, "pools": {"a": {"sharing": {"mps": 4}, "max_gpus": 2}}}
    )
    assert assembly.objects("NodeOverlay") == []
    assert spec("NodePool", "a", assembly)["limits"] == {GPU: "8", "cpu": "8"}


def test_only_empty_nodes_are_removed_and_none_expires():
    pool = spec("NodePool", "k-whole")
    assert (pool["disruption"]["consolidationPolicy"], pool["disruption"]["consolidateAfter"]) == (
        "WhenEmpty",
        "120s",
    )
    assert pool["template"]["spec"]["expireAfter"] == "Never"


def test_busy_nodes_can_be_kept_through_a_change():
    budgets = spec("NodePool", "a", on_existing_cluster(a={"replace_busy_nodes": False}))["disruption"][
        "budgets"
    ]
    assert {"nodes": "0", "reasons": ["Drifted"]} in budgets


def test_the_node_class_has_the_node_groups_disk_metadata_and_monitoring():
    node_class = spec("EC2NodeClass", "k-whole")
    (disk,) = node_class["blockDeviceMappings"]
    assert {"volumeSize": "200Gi", "volumeType": "gp3", "encrypted": True}.items() <= disk["ebs"].items()
    assert (node_class["metadataOptions"]["httpTokens"], node_class["detailedMonitoring"]) == (
        "required",
        True,
    )
    assert node_class["amiSelectorTerms"] == [{"alias": "al2023@v20260917"}]
    assert len(node_class["subnetSelectorTerms"]) == 3
    assert spec("NodePool", "k-whole")["template"]["spec"]["nodeClassRef"]["name"] == "k-whole"


def test_nodes_may_join_and_the_controller_may_pass_their_role():
    assembly = synthesize(EVERYTHING)
    entry = assembly.one("AWS::EKS::AccessEntry", "ml-pool-k-whole")
    assert entry["Type"] == "EC2_LINUX"
    assert entry["PrincipalArn"].startswith("arn:aws:iam::111122223333:role/eks-gpu/ml/")
    assert (
        assembly.one("AWS::IAM::InstanceProfile", "ml-pool-k-whole").id
        in spec("EC2NodeClass", "k-whole")["instanceProfile"]
    )
    grant = assembly.one("AWS::IAM::Policy", "ml-pool-k-role")
    assert grant["PolicyDocument"]["Statement"][0]["Resource"] == ["arn:aws:iam::111122223333:role/teams/k"]
    assert grant["Roles"] == [assembly.resolve(*assembly.exports["ml-addons:KarpenterRoleName"])]
    assert assembly.one("AWS::IAM::InstanceProfile", "ml-pool-k-role")["Roles"] == ["k"]


@pytest.mark.parametrize(
    ("pool", "kinds", "reservation"),
    [
        ("k-role", ["on-demand", "spot"], None),
        ("k-reserved", ["reserved"], "cr-01"),
        ("k-block", ["reserved"], "cr-02"),
    ],
)
def test_capacity_types_are_spelt_as_karpenter_reads_them(pool, kinds, reservation):
    assert requirements(spec("NodePool", pool)["template"]["spec"])["karpenter.sh/capacity-type"] == kinds
    terms = spec("EC2NodeClass", pool).get("capacityReservationSelectorTerms")
    assert terms == (reservation and [{"id": reservation}])


def test_a_family_never_brings_in_fractional_gpus():
    node = spec("NodePool", "a", on_existing_cluster(a={"instance_types": ["g6.*"]}))["template"]["spec"]
    types = requirements(node)["node.kubernetes.io/instance-type"]
    assert {name.partition(".")[0] for name in types} == {"g6"} and len(types) == 8


def test_efa_lists_a_device_on_every_card():
    node_class = spec("EC2NodeClass", "k-efa")
    cards = [
        i["networkCardIndex"] for i in node_class["networkInterfaces"] if i["interfaceType"] == "efa-only"
    ]
    assert cards == list(range(32))
    assert (len(node_class["subnetSelectorTerms"]), len(node_class["securityGroupSelectorTerms"])) == (1, 2)
    assert "PlacementGroup" in node_class["placementGroupSelector"]["name"]
    assert "vm.nr_hugepages=5128" in node_class["userData"]


@pytest.mark.parametrize("kind", ["k", "g"])
def test_bottlerocket_shares_through_its_own_plugin_with_renaming_off(kind):
    assembly = synthesize(EVERYTHING)

    def settings(pool):
        assert assembly.objects("DaemonSet", f"ml-pool-{kind}-{pool}") == []
        return tomllib.loads(user_data(assembly, f"ml-pool-{kind}-{pool}"))["settings"][
            "kubelet-device-plugins"
        ]["nvidia"]

    assert settings("rocket") == {
        "device-sharing-strategy": "mps",
        "mps": {"replicas": 2, "rename-by-default": False},
    }
    assert settings("mig")["mig"] == {"profile": {"a100.40gb": "1g.5gb"}}


@pytest.mark.parametrize("kind", ["k", "g"])
def test_the_users_script_arrives_as_it_was_written(kind):
    (part,) = email.message_from_string(
        user_data(synthesize(EVERYTHING), f"ml-pool-{kind}-arm")
    ).get_payload()
    assert (part.get_content_type(), part.get_payload()) == (
        "text/x-shellscript",
        "#!/bin/bash\necho ${HOME}",
    )


def test_every_catalog_type_synthesizes_under_both_provisioners():
    names = {name.replace(".", "-"): name for name in instance_types()}
    pools = {f"k-{key}": {"instance_types": [name]} for key, name in names.items()}
    pools |= {
        f"g-{key}": {"instance_types": [name], "provisioner": "node-group"} for key, name in names.items()
    }
    assembly = on_existing_cluster(**pools)
    for key, name in names.items():
        node = spec("NodePool", f"k-{key}", assembly)["template"]["spec"]
        assert requirements(node)["node.kubernetes.io/instance-type"] == [name]
        group = assembly.one("AWS::EKS::Nodegroup", f"ml-pool-g-{key}")
        arch = "ARM_64" if requirements(node)["kubernetes.io/arch"] == ["arm64"] else "x86_64"
        assert (group["InstanceTypes"], group["AmiType"]) == ([name], f"AL2023_{arch}_NVIDIA")

import json

import pytest


def cluster(**group):
    config = {"apiVersion": "eksctl.io/v1alpha5", "kind": "ClusterConfig", "metadata": {"name": "studio"}}
    group = {"name": "gpu", "instanceType": "p5.48xlarge"} | group
    return {"cluster.yaml": json.dumps(config | {"managedNodeGroups": [group]})}


def test_gpu_groups_join_the_cluster_that_the_file_describes(migrate):
    result = migrate("eksctl.yaml", options=())
    assert result.config == {
        "name": "studio",
        "region": "us-west-2",
        "network": {
            "existing": {
                "vpc_id": "vpc-0a1",
                "subnets": {"subnet-0a": "us-west-2a", "subnet-0b": "us-west-2b"},
            }
        },
        "cluster": {"version": "1.34", "existing": {"security_group_id": "FILL_ME_IN"}},
        "addons": {"karpenter": "none", "cluster_autoscaler": "existing"},
        "pools": {
            "train-a100": {
                "provisioner": "node-group",
                "instance_types": ["p4d.24xlarge"],
                "capacity_type": "on-demand",
                "min_size": 0,
                "desired_size": 0,
                "max_size": 2,
                "os": "al2023",
                "user_data": "#!/bin/bash\ndnf install -y lustre-client\n",
                "disk_size_gb": 500,
                "zones": ["us-west-2b"],
                "efa": True,
            },
            "batch": {
                "provisioner": "node-group",
                "instance_types": ["g4dn.xlarge"],
                "capacity_type": "spot",
                "min_size": 1,
                "desired_size": 1,
                "max_size": 5,
                "os": "al2023",
                "disk_size_gb": 80,
                "apply_gpu_taint": False,
                "taints": ["queue=batch:NoSchedule"],
                "labels": {"queue": "batch"},
            },
        },
    }
    assert result.skipped == {"ManagedNodeGroup/system": "it has no NVIDIA GPUs"}
    assert result.fates("ManagedNodeGroup/Train_A100")["iam.withAddonPolicies.fsx"] == "not carried"
    assert "pool-renamed" in result.codes


@pytest.mark.parametrize(
    ("given", "sizes"),
    [
        ({}, [2, 2, 2]),
        ({"desiredCapacity": 0}, [0, 0, 1]),
        ({"minSize": 3}, [3, 3, 3]),
        ({"maxSize": 5}, [2, 2, 5]),
    ],
)
def test_missing_sizes_are_filled_as_eksctl_does(migrate, given, sizes):
    pool = migrate(cluster(**given)).pool
    assert [pool["min_size"], pool["desired_size"], pool["max_size"]] == sizes


def test_capacity_block_moves_to_a_new_cluster_in_its_zone(migrate):
    config = cluster(
        availabilityZones=["us-east-2c"],
        instanceMarketOptions={"marketType": "capacity-block"},
        capacityReservation={"capacityReservationTarget": {"capacityReservationID": "cr-0a"}},
    )
    result = migrate(config, options=("--cluster", "new", "--name", "next"))
    assert (result.pool["capacity_type"], result.pool["capacity_reservation_id"]) == (
        "capacity-block",
        "cr-0a",
    )
    assert (result.config["region"], result.errors()) == ("us-east-2", [])


def test_instance_selector_becomes_types(migrate):
    selector = {"gpus": 4, "vCPUs": 48, "memory": "384"}
    assert migrate(cluster(instanceType=None, instanceSelector=selector)).pool["instance_types"] == [
        "g6e.12xlarge"
    ]


def test_taints_in_an_overridden_bootstrap_command_survive(migrate):
    flags = "--node-labels=eks.amazonaws.com/nodegroup=gpu,a=b --register-with-taints=c=d:NoExecute"
    result = migrate(cluster(ami="ami-0a", overrideBootstrapCommand=f"bootstrap.sh x '{flags}'"))
    assert (result.pool["taints"], result.pool["labels"]) == (["c=d:NoExecute"], {"a": "b"})
    assert "ami_id" not in result.pool
    assert {"image-replaced", "user-data-not-carried"} <= result.codes


def test_unsupported_kubernetes_version_is_pointed_out(migrate, fixture_text):
    result = migrate({"cluster.yaml": fixture_text("eksctl.yaml", ("1.34", "1.24"))})
    assert "cluster-version-assumed" in result.codes
    assert result.fates("ClusterConfig/studio")["metadata.version"] == "not carried"

import subprocess
import sys
from pathlib import Path

import pytest

from eks_gpu import GpuDeployment, parse_config
from examples import complete_app, organisation_app
from tests.rig.everything import EVERYTHING, POOLS
from tests.rig.synth import BASE, EXISTING, assembly_of, new_app, on_existing_cluster, synthesize


def test_cfn_lint_finds_no_error():
    files = [*synthesize(EVERYTHING).files.values(), *on_existing_cluster(a={}).files.values()]
    for example in (complete_app, organisation_app):
        example.build(app := new_app())
        files += assembly_of(app).files.values()
    # W3005 is a DependsOn that a reference implies. W6001 is the output that holds the add-ons in place.
    command = [
        Path(sys.executable).with_name("cfn-lint"),
        "-r",
        "us-west-2",
        "-i",
        "W3005",
        "W6001",
        "-t",
        *files,
    ]
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")


def nag_findings(app):
    from cdk_nag import AwsSolutionsChecks

    return [violation.rule_name for violation in AwsSolutionsChecks(app).validate_scope(app).violations]


@pytest.mark.parametrize(
    "config",
    [
        EVERYTHING | {"pools": {name: POOLS[name] for name in ("k-efa", "k-role", "g-efa", "g-image")}},
        BASE
        | EXISTING
        | {"addons": {"karpenter": "existing", "karpenter_role_name": "k"}, "pools": {"a": {}}},
    ],
    ids=["new", "existing"],
)
def test_cdk_nag_finds_nothing_of_ours_and_still_finds_the_users(config):
    from aws_cdk import aws_iam as iam

    app = new_app()
    stacks = GpuDeployment(app, parse_config(config)).stacks
    assert nag_findings(app) == []
    policy = iam.ManagedPolicy.from_aws_managed_policy_name("AmazonEC2ContainerRegistryReadOnly")
    iam.Role(stacks["ml-addons"], "Theirs", assumed_by=iam.AccountRootPrincipal(), managed_policies=[policy])
    assert [rule[:17] for rule in nag_findings(app)] == ["AwsSolutions-IAM4"]


@pytest.mark.parametrize("example", [complete_app, organisation_app], ids=["complete", "organisation"])
def test_cdk_nag_finds_nothing_in_the_examples(example):
    example.build(app := new_app())
    assert nag_findings(app) == []

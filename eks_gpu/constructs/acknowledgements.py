"""Acknowledgements for cdk-nag's AwsSolutions pack. Each names one finding, and gives its reason."""

import json
from collections.abc import Iterable
from typing import Any, cast

import aws_cdk as cdk
from constructs import IConstruct


def acknowledge(construct: IConstruct, *rules: str, reason: str) -> None:
    entries = [cdk.Acknowledgment(id=f"AwsSolutions-{rule}", reason=reason) for rule in rules]
    cdk.Validations.of(construct).acknowledge(*entries)


def managed_policies(construct: IConstruct, *names: str, reason: str) -> None:
    rules = [f"IAM4[Policy::arn:<AWS::Partition>:iam::aws:policy/{name}]" for name in names]
    acknowledge(construct, *rules, reason=reason)


def wildcards(construct: IConstruct, resources: Iterable[str], *, reason: str) -> None:
    resolved = cdk.Stack.of(construct).resolve([arn for arn in dict.fromkeys(resources) if "*" in arn])
    acknowledge(construct, *(f"IAM5[Resource::{_spelt(arn)}]" for arn in resolved), reason=reason)


def cdk_function(construct: IConstruct) -> None:
    """For a Lambda function that CDK makes, with its role."""
    reason = "CDK gives its own functions this policy, so that they can write logs."
    managed_policies(construct, "service-role/AWSLambdaBasicExecutionRole", reason=reason)


def kubectl_provider(provider: IConstruct, role: IConstruct) -> None:
    """For CDK's kubectl provider, and the role of its handler."""
    reason = "CDK's kubectl provider writes logs, runs in the VPC, and pulls charts from ECR."
    in_vpc = ("service-role/AWSLambdaBasicExecutionRole", "service-role/AWSLambdaVPCAccessExecutionRole")
    managed_policies(role, *in_vpc, "AmazonEC2ContainerRegistryReadOnly", reason=reason)
    assert role.node.scope
    condition = cast(cdk.CfnCondition, role.node.scope.node.find_child("HasEcrPublic"))
    policy = f"arn:{cdk.Aws.PARTITION}:iam::aws:policy/AmazonElasticContainerRegistryPublicReadOnly"
    choice = cdk.Stack.of(role).resolve(cdk.Fn.condition_if(condition.logical_id, policy, cdk.Aws.NO_VALUE))
    acknowledge(role, f"IAM4[Policy::{_spelt(choice)}]", reason=reason)

    handler, framework = provider.node.find_child("Handler"), provider.node.find_child("Provider")
    acknowledge(handler, "L1", reason="CDK chooses the runtime of its own handler.")
    managed_policies(framework, *in_vpc, reason=reason)
    arn = cast(cdk.CfnResource, handler.node.default_child).get_att("Arn").to_string()
    wildcards(framework, [f"{arn}:*"], reason="CDK lets its framework call each version of the handler.")


def _spelt(value: Any) -> str:
    """As cdk-nag writes a value in the id of a finding."""
    match value:
        case str():
            return value
        case {"Ref": name}:
            return f"<{name}>"
        case {"Fn::GetAtt": [name, attribute]}:
            return f"<{name}.{attribute}>"
        case {"Fn::ImportValue": name}:
            return _spelt(name)
        case {"Fn::Join": [separator, parts]}:
            return str(separator.join(map(_spelt, parts)))
    return json.dumps(value, separators=(",", ":"))

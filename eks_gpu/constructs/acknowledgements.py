"""Acknowledgements for cdk-nag's AwsSolutions pack. Each names one finding, and gives its reason."""

import json
from collections.abc import Iterable
from typing import Any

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


def kubectl_provider(provider: IConstruct) -> None:
    """For CDK's kubectl provider, or a construct that holds it and its role."""
    cdk_function(provider)
    reason = "CDK's kubectl provider runs in the VPC, and pulls charts from ECR."
    names = ("service-role/AWSLambdaVPCAccessExecutionRole", "AmazonEC2ContainerRegistryReadOnly")
    managed_policies(provider, *names, reason=reason)
    stack = cdk.Stack.of(provider)
    for child in provider.node.find_all():
        if isinstance(child, cdk.CfnCondition):
            policy = f"arn:{cdk.Aws.PARTITION}:iam::aws:policy/AmazonElasticContainerRegistryPublicReadOnly"
            choice = stack.resolve(cdk.Fn.condition_if(child.logical_id, policy, cdk.Aws.NO_VALUE))
            acknowledge(provider, f"IAM4[Policy::{_spelt(choice)}]", reason=reason)
        elif child.node.id == "Handler" and isinstance(function := child.node.default_child, cdk.CfnResource):
            acknowledge(child, "L1", reason="CDK chooses the runtime of its own handler.")
            arn = function.get_att("Arn").to_string()
            wildcards(
                provider, [f"{arn}:*"], reason="CDK lets its framework call each version of the handler."
            )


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

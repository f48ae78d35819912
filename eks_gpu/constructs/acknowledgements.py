"""Acknowledgements for cdk-nag's AwsSolutions pack. Each names one rule on one construct, with its reason."""

import aws_cdk as cdk
from constructs import IConstruct


def acknowledge(construct: IConstruct, rule: str, reason: str) -> None:
    cdk.Validations.of(construct).acknowledge(cdk.Acknowledgment(id=f"AwsSolutions-{rule}", reason=reason))


def managed_policies(construct: IConstruct, *names: str, reason: str) -> None:
    rules = [
        cdk.Acknowledgment(
            id=f"AwsSolutions-IAM4[Policy::arn:<AWS::Partition>:iam::aws:policy/{name}]", reason=reason
        )
        for name in names
    ]
    cdk.Validations.of(construct).acknowledge(*rules)


def cdk_function(construct: IConstruct) -> None:
    """For a Lambda function that CDK makes, with its role."""
    managed_policies(
        construct,
        "service-role/AWSLambdaBasicExecutionRole",
        reason="CDK gives its own functions this policy, so that they can write logs.",
    )

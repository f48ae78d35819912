import pytest

from tests.rig.synth import new_app


@pytest.fixture
def app():
    return new_app()


@pytest.fixture
def stack(app):
    import aws_cdk as cdk

    return cdk.Stack(app, "Team", env=cdk.Environment(region="us-west-2"))


@pytest.fixture
def vpc(stack):
    from aws_cdk import aws_ec2 as ec2

    zones, subnets = ["us-west-2a", "us-west-2b"], ["subnet-0a", "subnet-0b"]
    return ec2.Vpc.from_vpc_attributes(
        stack, "Vpc", vpc_id="vpc-01", availability_zones=zones, private_subnet_ids=subnets
    )


@pytest.fixture
def imported(stack, vpc):
    """An imported cluster with a kubectl provider."""
    from aws_cdk import aws_eks_v2 as eks

    provider = eks.KubectlProvider.from_kubectl_provider_attributes(stack, "Provider", service_token="theirs")
    return eks.Cluster.from_cluster_attributes(
        stack,
        "Cluster",
        cluster_name="platform",
        vpc=vpc,
        cluster_security_group_id="sg-01",
        kubectl_provider=provider,
    )

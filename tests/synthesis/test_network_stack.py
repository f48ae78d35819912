import os
import subprocess

import boto3
import pytest

from eks_gpu import GpuNetwork
from eks_gpu.catalog import regions
from tests.rig.everything import EVERYTHING
from tests.rig.synth import ACCOUNT, BASE, assembly_of, new_app, synthesize, with_pools
from tests.rig.tools import program


def subnets(assembly):
    return [
        (s["CidrBlock"], s.properties.get("AvailabilityZoneId") or s["AvailabilityZone"])
        for s in assembly.resources("AWS::EC2::Subnet")
    ]


def test_default_subnets_never_move():
    assert subnets(with_pools()) == [
        ("10.0.224.0/22", "usw2-az1"),
        ("10.0.0.0/19", "usw2-az1"),
        ("10.0.228.0/22", "usw2-az2"),
        ("10.0.32.0/19", "usw2-az2"),
        ("10.0.232.0/22", "usw2-az3"),
        ("10.0.64.0/19", "usw2-az3"),
    ]


def test_subnets_carry_the_cluster_and_load_balancer_tags():
    for subnet in with_pools().resources("AWS::EC2::Subnet"):
        tags = {tag["Key"]: tag["Value"] for tag in subnet["Tags"]}
        role = "internal-elb" if subnet["CidrBlock"].endswith("/19") else "elb"
        assert (tags["kubernetes.io/cluster/ml"], tags[f"kubernetes.io/role/{role}"]) == ("shared", "1")


def test_per_zone_nat_routes_each_zone_through_its_own_gateway():
    routes = synthesize(EVERYTHING).resources("AWS::EC2::Route")
    gateways = {
        route.id[7:15]: route["NatGatewayId"] for route in routes if "NatGatewayId" in route.properties
    }
    assert [f"Public{zone[-1]}Nat" in gateway for zone, gateway in gateways.items()] == [True] * 3


@pytest.mark.parametrize(
    ("region", "zones", "wanted"),
    [
        ("us-east-1", 5, {"use1-az1", "use1-az2", "use1-az4", "use1-az5", "use1-az6"}),
        ("eu-west-1", ["eu-west-1b", "eu-west-1c"], {"eu-west-1b", "eu-west-1c"}),
        (None, None, set(regions.regions()["us-west-2"].zones[:2])),
    ],
)
def test_zones_come_from_a_count_from_names_or_from_the_region_at_deploy_time(region, zones, wanted):
    import aws_cdk as cdk

    app = new_app()
    GpuNetwork(cdk.Stack(app, "S", env={"region": region} if region else None), "Network", zones=zones)
    assert {zone for _, zone in subnets(assembly_of(app))} == wanted


def test_the_cdk_cli_bootstraps_and_deploys_the_network(moto_url, tmp_path):
    region = "eu-central-1"
    assembly = synthesize(
        BASE | {"name": "moto", "region": region, "cluster": {"admins": [f"arn:aws:iam::{ACCOUNT}:user/a"]}}
    )
    env = os.environ | {"AWS_REGION": region, "AWS_ENDPOINT_URL": moto_url, "CDK_HOME": str(tmp_path)}
    env |= {
        "AWS_ENDPOINT_URL_S3_FOR_CLOUDFORMATION": moto_url,
        "AWS_ENDPOINT_URL_S3": moto_url.replace("localhost", "127.0.0.1"),
    }
    for command in (
        ["bootstrap", f"aws://123456789012/{region}"],
        ["deploy", "moto-network", "--app", assembly.folder, "--method=direct", "--require-approval=never"],
    ):
        result = subprocess.run(
            [program("cdk"), *command, "--no-notices"], env=env, cwd=tmp_path, capture_output=True, text=True
        )
        assert result.returncode == 0, result.stderr

    def client(service):
        return boto3.client(service, region_name=region, endpoint_url=moto_url)

    exports = {e["Name"]: e["Value"] for e in client("cloudformation").list_exports()["Exports"]}
    ec2, in_vpc = client("ec2"), [{"Name": "vpc-id", "Values": [exports["moto-network:VpcId"]]}]
    found = {s["SubnetId"]: s for s in ec2.describe_subnets(Filters=in_vpc)["Subnets"]}
    exits = {
        table["RouteTableId"]: route.get("NatGatewayId") or route["GatewayId"]
        for table in ec2.describe_route_tables(Filters=in_vpc)["RouteTables"]
        for route in table["Routes"]
        if route.get("DestinationCidrBlock") == "0.0.0.0/0"
    }
    # moto does not show a stack's route table associations, so they are read from the template.
    deployed = client("cloudformation").describe_stack_resources(StackName="moto-network")["StackResources"]
    ids = {resource["LogicalResourceId"]: resource.get("PhysicalResourceId") for resource in deployed}
    for resource in assembly.templates["moto-network"]["Resources"].values():
        if resource["Type"] == "AWS::EC2::SubnetRouteTableAssociation":
            subnet, table = (ids[resource["Properties"][key]["Ref"]] for key in ("SubnetId", "RouteTableId"))
            exits[subnet] = exits[table]
    (nat,) = ec2.describe_nat_gateways(Filters=in_vpc)["NatGateways"]
    assert len(found) == 6
    assert nat["SubnetId"] == exports["moto-network:PublicSubnet1"]
    for number in (1, 2, 3):
        private, public = (exports[f"moto-network:{kind}Subnet{number}"] for kind in ("Private", "Public"))
        assert found[private]["CidrBlock"] == f"10.0.{32 * (number - 1)}.0/19"
        assert (exits[private], exits[public][:4]) == (nat["NatGatewayId"], "igw-")


def test_every_private_subnet_reaches_s3_without_nat():
    assembly = with_pools()
    endpoint = assembly.one("AWS::EC2::VPCEndpoint")
    private = [
        r["RouteTableId"] for r in assembly.resources("AWS::EC2::Route") if "NatGatewayId" in r.properties
    ]
    assert (endpoint["ServiceName"], endpoint["RouteTableIds"]) == ("com.amazonaws.us-west-2.s3", private)

"""Refresh the catalog's hardware facts and zone offerings from the EC2 API.

    python scripts/refresh_catalog.py [--source TEXT] [--out DIR] [REGION ...]

It uses the usual AWS credentials and honours AWS_ENDPOINT_URL. Prices are kept as they stand, because
EC2 does not serve them. regions.json is never written: its default zones hold users' subnets.
"""

import argparse
import datetime
import json
import sys
from pathlib import Path
from typing import Any

import boto3

DATA = Path(__file__).parent.parent / "eks_gpu" / "catalog" / "data"


def hardware(info: dict[str, Any], compute_capability: float) -> dict[str, Any]:
    gpu, network = info["GpuInfo"]["Gpus"][0], info["NetworkInfo"]
    return {
        "arch": info["ProcessorInfo"]["SupportedArchitectures"][0],
        "gpu": gpu["Name"],
        # EC2 counts a part of a GPU as none, though the node has one device.
        "gpus": gpu["Count"] or 1,
        "fractional": gpu["Count"] == 0,
        "gpu_memory_mib": gpu["MemoryInfo"]["SizeInMiB"],
        "compute_capability": compute_capability,
        "vcpus": info["VCpuInfo"]["DefaultVCpus"],
        "memory_mib": info["MemoryInfo"]["SizeInMiB"],
        "local_nvme_gb": info.get("InstanceStorageInfo", {}).get("TotalSizeInGB", 0),
        "efa_interfaces": network.get("EfaInfo", {}).get("MaximumEfaInterfaces", 0),
        "network_cards": network["MaximumNetworkCards"],
        "interfaces": network["NetworkCards"][0]["MaximumNetworkInterfaces"],
        "addresses_per_interface": network["Ipv4AddressesPerInterface"],
        "capacity_blocks": "capacity-block" in info["SupportedUsageClasses"],
    }


def nvidia_types(ec2: Any, capabilities: dict[str, float]) -> dict[str, dict[str, Any]]:
    found = {}
    for info in ec2.get_paginator("describe_instance_types").paginate().search("InstanceTypes[?GpuInfo]"):
        gpu = info["GpuInfo"]["Gpus"][0]
        if gpu["Manufacturer"] != "NVIDIA":
            continue
        if gpu["Name"] in capabilities:
            found[info["InstanceType"]] = hardware(info, capabilities[gpu["Name"]])
        else:
            print(f"Left out {info['InstanceType']}: add {gpu['Name']} to gpus.json.", file=sys.stderr)
    return found


def zone_offerings(ec2: Any, names: set[str]) -> dict[str, list[str]]:
    zones: dict[str, list[str]] = {}
    pages = ec2.get_paginator("describe_instance_type_offerings").paginate(
        LocationType="availability-zone-id"
    )
    for offering in pages.search("InstanceTypeOfferings"):
        offered = zones.setdefault(offering["Location"], [])
        if offering["InstanceType"] in names:
            offered.append(offering["InstanceType"])
    return {zone: sorted(offered) for zone, offered in zones.items()}


def write(path: Path, header: dict[str, Any], key: str, rows: dict[str, Any]) -> None:
    """Write one row a line, so that a refresh reads well as a diff."""
    head = "".join(f"  {json.dumps(k)}: {json.dumps(v)},\n" for k, v in header.items())
    body = ",\n".join(f"    {json.dumps(k)}: {json.dumps(rows[k])}" for k in sorted(rows))
    path.write_text(f'{{\n{head}  "{key}": {{\n{body}\n  }}\n}}\n')


def main() -> None:
    parser = argparse.ArgumentParser(description="Refresh the catalog from the EC2 API.")
    parser.add_argument("regions", nargs="*", help="default: every region that the catalog has offerings for")
    parser.add_argument("--source", default="the EC2 API", help="recorded in the data files")
    parser.add_argument("--out", type=Path, default=DATA)
    args = parser.parse_args()

    capabilities = json.loads((DATA / "gpus.json").read_text())["compute_capability"]
    catalog = json.loads((DATA / "instance-types.json").read_text())
    offerings = json.loads((DATA / "offerings.json").read_text())["regions"]
    # A type that EC2 has retired stays, so that a stored config still opens.
    types = catalog["types"]
    for region in args.regions or list(offerings):
        ec2 = boto3.client("ec2", region_name=region)
        for name, facts in nvidia_types(ec2, capabilities).items():
            types[name] = facts | {"usd_per_hour": types.get(name, {}).get("usd_per_hour")}
        offerings[region] = zone_offerings(ec2, set(types))

    header = {"as_of": datetime.date.today().isoformat(), "source": args.source}
    write(args.out / "instance-types.json", header | {"prices": catalog["prices"]}, "types", types)
    write(args.out / "offerings.json", header, "regions", offerings)


if __name__ == "__main__":
    main()

import json
import os
import subprocess
import sys

import pytest

from eks_gpu.catalog import regions
from eks_gpu.catalog.files import data
from eks_gpu.catalog.instances import instance_types
from tests.rig.tools import ROOT


def test_the_refresh_script_reproduces_the_catalog_from_the_ec2_api(moto_url, tmp_path):
    command = [sys.executable, ROOT / "scripts" / "refresh_catalog.py", "--out", tmp_path, "us-west-2"]
    subprocess.run(command, env=os.environ | {"AWS_ENDPOINT_URL": moto_url}, check=True)
    assert (
        json.loads((tmp_path / "instance-types.json").read_text())["types"] == data("instance-types")["types"]
    )
    assert json.loads((tmp_path / "offerings.json").read_text())["regions"] == data("offerings")["regions"]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["instance-types.json", "offerings.json"]


@pytest.mark.parametrize(
    ("name", "millicores", "mib", "pods"),
    [("g4dn.12xlarge", 47810, 178933, 234), ("g4dn.16xlarge", 63770, 241490, 58)],
)
def test_allocatable_resources_are_those_in_karpenters_instance_type_reference(name, millicores, mib, pods):
    instance = instance_types()[name]
    assert (instance.allocatable_millicores, instance.allocatable_memory_mib, instance.max_pods) == (
        millicores,
        mib,
        pods,
    )


def test_default_zones_are_supported_by_eks_and_offer_gpus_where_the_region_has_any():
    for name, region in regions.regions().items():
        defaults = set(region.zones[: region.default_count])
        assert len(defaults) >= 2 and all(map(regions.eks_supports, region.zones)), name
        with_gpus = {zone for zone, types in data("offerings")["regions"].get(name, {}).items() if types}
        assert defaults <= with_gpus or len(with_gpus) < 2, name


def test_default_zones_never_move():
    """A region may be added here. Changing one would replace the subnets under users' clusters."""
    released = json.loads((ROOT / "tests" / "catalog" / "released_zones.json").read_text())
    for name, (count, *zones) in released.items():
        region = regions.regions()[name]
        assert (region.default_count, list(region.zones[: len(zones)])) == (count, zones)

import json
from types import SimpleNamespace

import pytest

from tests.rig.cli import report


@pytest.fixture
def export(tmp_path):
    """Export a pool with these keys. The result has the report, the directory and the Terraform resource."""

    def run(cloud, machine, *options, name="gpu", config=None, into="out", **keys):
        file, directory = tmp_path / "eks-gpu.yaml", tmp_path / into
        file.write_text(
            json.dumps({"name": "ml", "region": "us-west-2", "pools": {name: keys}} | (config or {}))
        )
        result = report(
            "export", cloud, name, "--machine-type", machine, "-o", directory, "-c", file, *options
        )
        resource = None
        if result["ok"]:
            (resources,) = json.loads((directory / "main.tf.json").read_text())["resource"].values()
            resource = resources["pool"]
        found = {
            (f["code"], f["where"].removeprefix(f"pools.{name}").lstrip(".")) for f in result["findings"]
        }
        return SimpleNamespace(report=result, found=found, directory=directory, resource=resource)

    return run

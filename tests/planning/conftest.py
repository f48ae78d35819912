import json

import pytest

from tests.rig.cli import report


@pytest.fixture
def config_file(tmp_path):
    def write(pools, **keys):
        path = tmp_path / "eks-gpu.yaml"
        cluster = {"admins": ["arn:aws:iam::111122223333:role/platform"]}
        path.write_text(
            json.dumps({"name": "ml", "region": "us-west-2", "cluster": cluster, "pools": pools} | keys)
        )
        return path

    return write


@pytest.fixture
def check(config_file):
    """The report on these objects, given on standard input, with only the workloads' own findings."""

    def run(pools, *items, **keys):
        path = config_file(pools, **keys)
        result = report("check", "-", "-c", path, stdin="\n---\n".join(map(json.dumps, items)))
        result["findings"] = [finding for finding in result["findings"] if finding["file"] != str(path)]
        return result

    return run

"""What the shipped config deploys, readably. `pytest --snapshot-update` accepts a change."""

import io
import json
import re

import pytest
from ruamel.yaml import YAML
from syrupy.extensions.single_file import SingleFileSnapshotExtension, WriteMode

from tests.rig.everything import EVERYTHING
from tests.rig.synth import synthesize
from tests.rig.tools import ROOT


class YamlFile(SingleFileSnapshotExtension):
    file_extension, _write_mode = "yaml", WriteMode.TEXT


def readable(data):
    yaml, text = YAML(), io.StringIO()
    yaml.width = 120
    yaml.representer.add_representer(
        str, lambda r, s: r.represent_scalar("tag:yaml.org,2002:str", s, "|" if "\n" in s else None)
    )
    yaml.dump(data, text)
    return re.sub(r"\b[0-9a-f]{64}\b", "<asset hash>", text.getvalue())


def expanded(text):
    """JSON text as data, with each reference in it shown as <...>."""
    parts = text["Fn::Join"][1] if isinstance(text, dict) else [text]
    spelt = (p if isinstance(p, str) else "<" + re.sub(r'[{}"]', "", json.dumps(p)) + ">" for p in parts)
    return json.loads("".join(spelt))


@pytest.mark.parametrize("stack", ["network", "cluster", "addons", "pool-inference", "pool-training"])
def test_stack(stack, snapshot):
    template = json.loads(synthesize(ROOT / "eks-gpu.yaml").files[f"ml-{stack}"].read_text())
    for resource in template["Resources"].values():
        properties = resource.get("Properties", {})
        properties |= {key: expanded(properties[key]) for key in ("Manifest", "Values") if key in properties}
    wanted = {key: value for key, value in template.items() if key not in ("Parameters", "Rules")}
    assert readable(wanted) == snapshot.use_extension(YamlFile)


@pytest.mark.parametrize("pool", ["k-sliced", "k-efa", "k-mig"])
def test_charts(pool, snapshot):
    objects = synthesize(EVERYTHING).objects(stack=f"ml-pool-{pool}")
    assert readable(objects) == snapshot.use_extension(YamlFile)

import json

import pytest
from jsonschema import Draft202012Validator
from ruamel.yaml import YAML

from scripts.generate_reference import generated
from tests.rig.everything import EVERYTHING
from tests.rig.synth import BASE, EXISTING
from tests.rig.tools import ROOT

VALIDATOR = Draft202012Validator(json.loads((ROOT / "eks-gpu.schema.json").read_text()))


def test_the_schema_and_the_reference_are_up_to_date():
    assert [path.name for path, text in generated().items() if path.read_text("utf-8") != text] == [], (
        "make generated"
    )


@pytest.mark.parametrize("name", ["eks-gpu.yaml", "app.py", "cdk.json"])
def test_init_writes_the_files_that_this_checkout_has(name):
    starter = ROOT / "eks_gpu" / "cli" / "starter" / name.replace(".py", ".txt")
    assert starter.read_text() == (ROOT / name).read_text()


def test_editors_accept_valid_configs():
    VALIDATOR.check_schema(VALIDATOR.schema)
    typed = BASE | {
        "cluster": {"version": 1.35},
        "pools": {"a": {"capacity_type": "spot", "labels": {"a": True}}},
    }
    for config in (EVERYTHING, BASE | EXISTING, typed, YAML(typ="safe").load(ROOT / "eks-gpu.yaml")):
        assert [problem.message for problem in VALIDATOR.iter_errors(config)] == []


@pytest.mark.parametrize("pool", [{"max_gpu": 1}, {"os": "ubuntu"}, {"sharing": {"mps": 1}}, {"efa": "x"}])
def test_editors_flag_mistakes(pool):
    assert not VALIDATOR.is_valid(BASE | {"pools": {"a": pool}})

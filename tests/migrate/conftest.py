from dataclasses import dataclass
from itertools import count
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from tests.rig.cli import report

FIXTURES = Path(__file__).parent / "fixtures"


@dataclass
class Result:
    report: dict
    folder: Path

    @property
    def path(self):
        return self.folder / "eks-gpu.yaml"

    @property
    def config(self):
        return YAML(typ="safe", pure=True).load(self.path)

    @property
    def pool(self):
        (pool,) = self.config["pools"].values()
        return pool

    @property
    def codes(self):
        return {finding["code"] for finding in self.report["findings"]}

    @property
    def skipped(self):
        return {s["source"]: s["skipped"] for s in self.report["sources"] if s["skipped"]}

    def finding(self, code):
        (finding,) = [f for f in self.report["findings"] if f["code"] == code]
        return finding

    def fates(self, source):
        (account,) = [s for s in self.report["sources"] if s["source"] == source]
        return {row["field"]: row["fate"] for row in account["fields"]}

    def objects(self, name):
        return [item for item in YAML(typ="safe", pure=True).load_all(self.folder / name) if item]

    def errors(self, *workloads):
        """What `check` refuses, as (code, where)."""
        findings = report("check", "-c", self.path, *(self.folder / name for name in workloads))["findings"]
        return [(f["code"], f["where"]) for f in findings if f["level"] == "error"]


@pytest.fixture
def fixture_text():
    """A fixture's text, with each (old, new) replaced."""

    def read(name, *changes):
        text = (FIXTURES / name).read_text(encoding="utf-8")
        for old, new in changes:
            assert old in text
            text = text.replace(old, new)
        return text

    return read


@pytest.fixture
def migrate(tmp_path):
    """Migrate fixtures by name, and files given as {name: text or bytes}."""
    runs = count()

    def run(*inputs, options=("--name", "studio", "--region", "us-west-2")):
        folder, paths = tmp_path / str(next(runs)), []
        for given in inputs:
            files = {given: (FIXTURES / given).read_bytes()} if isinstance(given, str) else given
            for name, content in files.items():
                paths.append(path := folder / name)
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return Result(report("migrate", *paths, "-o", folder / "out", *options), folder / "out")

    return run

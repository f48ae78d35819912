"""The product as users run it: from a wheel, and through the CDK CLI, with CDK's own validator on."""

import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

from tests.rig.synth import Assembly
from tests.rig.tools import ROOT, program


def run(*command, cwd, **variables):
    env = {key: value for key, value in os.environ.items() if "ACCESS_KEY" not in key}
    env["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), env["PATH"]])
    return subprocess.run(
        list(map(str, command)), cwd=cwd, env=env | variables, capture_output=True, text=True
    )


def test_a_wheel_inits_and_synthesizes_the_same_bytes_as_the_cdk_cli_does_here(tmp_path):
    source, site, project = tmp_path / "source", tmp_path / "site", tmp_path / "project"
    shutil.copytree(ROOT / "eks_gpu", source / "eks_gpu")
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    built = run(sys.executable, "-m", "build", "--wheel", "--no-isolation", cwd=source)
    assert built.returncode == 0, built.stderr
    zipfile.ZipFile(next(source.glob("dist/*.whl"))).extractall(site)
    assert (site / "eks_gpu" / "py.typed").exists()
    where = run(
        sys.executable, "-c", "import eks_gpu; print(eks_gpu.__file__)", cwd=tmp_path, PYTHONPATH=str(site)
    )
    assert where.stdout.startswith(str(site))

    for arguments, cwd in ((["init", project], tmp_path), (["synth", "-o", "out"], project)):
        result = run(sys.executable, "-m", "eks_gpu", *arguments, cwd=cwd, PYTHONPATH=str(site))
        assert result.returncode == 0, result.stderr
    flags = [
        "--quiet",
        "--no-notices",
        "--no-lookups",
        "--no-path-metadata",
        "--no-asset-metadata",
        "--no-version-reporting",
    ]
    result = run(
        program("cdk"), "synth", *flags, "--strict", "-o", tmp_path / "out", cwd=ROOT, CDK_VALIDATION="true"
    )
    assert result.returncode == 0, result.stderr

    theirs, ours = Assembly(project / "out"), Assembly(tmp_path / "out")
    assert len(ours.files) == 5
    assert {n: p.read_bytes() for n, p in theirs.files.items()} == {
        n: p.read_bytes() for n, p in ours.files.items()
    }


def test_app_py_reads_the_config_named_in_the_context_and_refuses_a_bad_one_with_no_traceback(tmp_path):
    (tmp_path / "bad.yaml").write_text("name: ml\nregion: us-west-2\npools:\n  a: {max_gpu: 1}\n")
    context = json.dumps({"config": "bad.yaml"})
    result = run(sys.executable, ROOT / "app.py", cwd=tmp_path, CDK_CONTEXT_JSON=context)
    assert result.returncode == 1
    assert "bad.yaml:4  pools.a.max_gpu: is not a known key.\n  Did you mean max_gpus?" in result.stderr
    assert "Traceback" not in result.stderr

from pathlib import Path
from typing import Annotated

import typer

from eks_gpu.cli.files import write_files
from eks_gpu.cli.output import ForceOption, refusals, say

_STARTER = Path(__file__).parent.parent / "starter"
_FILES = {
    "eks-gpu.yaml": "eks-gpu.yaml",
    "app.py": "app.txt",
    "cdk.json": "cdk.json",
    "eks-gpu.schema.json": "eks-gpu.schema.json",
}


def command(
    directory: Annotated[Path, typer.Argument(metavar="[DIR]", help="Default: here.")] = Path(),
    force: ForceOption = False,
) -> None:
    """Write eks-gpu.yaml, its schema for editors, app.py and cdk.json."""
    files = {
        directory / name: (_STARTER / source).read_text(encoding="utf-8") for name, source in _FILES.items()
    }
    with refusals():
        write_files(files, force=force)
    say(
        f"Wrote {', '.join(map(str, files))}.\nSet name, region and cluster.admins, then run `eks-gpu check`."
    )

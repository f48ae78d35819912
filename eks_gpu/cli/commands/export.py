import json
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from eks_gpu.cli.files import write_files
from eks_gpu.cli.output import DEFAULT_CONFIG, ConfigOption, ForceOption, JsonOption, finish, refusals, say

if TYPE_CHECKING:
    from eks_gpu.export.bundle import Bundle


class Cloud(StrEnum):
    AKS = "aks"
    GKE = "gke"


def command(
    cloud: Annotated[Cloud, typer.Argument(metavar="aks|gke", case_sensitive=False)],
    pool: Annotated[str, typer.Argument(metavar="POOL", help="One of the config's pools.")],
    machine_type: Annotated[
        str, typer.Option(metavar="TYPE", help="Such as Standard_NC4as_T4_v3 or g2-standard-8.")
    ],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="One for each pool.")],
    accelerator: Annotated[
        str | None, typer.Option(metavar="GPU", help="For GKE's n1 types, such as nvidia-tesla-t4.")
    ] = None,
    accelerator_count: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="GPUs on each n1 node. Default: 1.")
    ] = None,
    config: ConfigOption = DEFAULT_CONFIG,
    force: ForceOption = False,
    as_json: JsonOption = False,
) -> None:
    """Write a pool as Terraform for an existing AKS or GKE cluster."""
    from eks_gpu.export.bundle import export_pool
    from eks_gpu.spec.config import load_config

    with refusals(as_json):
        loaded = load_config(config)
        bundle = export_pool(loaded, pool, cloud.value, machine_type, accelerator, accelerator_count)
        files = {output / name: text for name, text in bundle.files.items()}
        write_files(files, force=force)
    if not as_json:
        _describe(bundle, list(files))
    finish(
        bundle.warnings,
        as_json,
        files=[str(path) for path in files],
        node_pool=bundle.node_pool.name,
        pod_spec=bundle.pod_spec,
    )


def _describe(bundle: "Bundle", paths: list[Path]) -> None:
    pool, machine = bundle.node_pool, bundle.node_pool.machine
    gpus = (
        f"{machine.gpus} × {machine.gpu}"
        if machine.portion == 1
        else f"{machine.portion} of an {machine.gpu}"
    )
    shares = f", {pool.shares} shares a GPU ({pool.source.spec.sharing.mode})" if pool.shares > 1 else ""
    say(
        f"Node pool {pool.name}: {pool.min_nodes} to {pool.max_nodes} {'spot' if pool.spot else 'on-demand'} "
        f"{machine.name} ({gpus}){shares}."
    )
    say(f"Wrote {paths[0]}. Apply it with Terraform or OpenTofu.")
    for path in paths[1:]:
        say(f"Wrote {path}. Apply it with kubectl: without it, nodes offer no GPU.")
    say("Pods run there with:")
    for key, value in bundle.pod_spec.items():
        if value and isinstance(value, list):
            say("\n".join([f"  {key}:", *(f"    - {json.dumps(item)}" for item in value)]))
        elif value:
            say(f"  {key}: {json.dumps(value)}")

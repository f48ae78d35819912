from fractions import Fraction
from typing import Annotated, Any, Literal

import typer

from eks_gpu.catalog.instances import price_basis
from eks_gpu.catalog.regions import regions
from eks_gpu.cli.output import JsonOption, dollars, finish, say, table
from eks_gpu.planning.quantities import MIB, quantity
from eks_gpu.planning.recommend import Need, Option, recommend
from eks_gpu.spec.findings import error, suggest

CAVEAT = (
    "This fits GPU memory, CPU and RAM. It does not predict latency: pods that share a GPU share its compute."
)


def command(
    pods: Annotated[int, typer.Option(min=1, max=10_000, help="How many pods run at once.")],
    gpu_memory: Annotated[str, typer.Option(metavar="Q", help="GPU memory for one pod, such as 5Gi.")],
    cpu: Annotated[str, typer.Option(metavar="Q", help="CPU for one pod, such as 500m.")] = "0",
    memory: Annotated[str, typer.Option(metavar="Q", help="RAM for one pod, such as 3Gi.")] = "0",
    arch: Annotated[Literal["x86_64", "arm64"], typer.Option(help="What your images run on.")] = "x86_64",
    region: Annotated[str | None, typer.Option(help="Only types that this region offers.")] = None,
    top: Annotated[int, typer.Option(min=1, help="How many options to show.")] = 8,
    as_json: JsonOption = False,
) -> None:
    """Rank the cheapest pools for a workload."""
    need = Need(
        pods,
        _amount("--gpu-memory", gpu_memory, MIB),
        _amount("--cpu", cpu),
        _amount("--memory", memory, MIB),
    )
    if not need.gpu_memory:
        raise typer.BadParameter("must be more than zero.", param_hint="--gpu-memory")
    if region and region not in regions():
        raise typer.BadParameter(
            suggest(region, regions(), "It is not a known region."), param_hint="--region"
        )
    options = recommend(need, arch=arch, region=region)
    if not options:
        message = "no priced instance type gives one pod that much GPU memory, CPU and RAM on one GPU."
        finish(
            [error("nothing-fits", "recommend", message, "Ask for less, or use several GPUs a pod.")], as_json
        )
    whole = next((o for o in options if not (o.pool.spec.sharing.mode or o.instance.fractional)), options[0])
    rows = [_json(option, whole) for option in options[:top]]
    if not as_json:
        _print(options[:top], rows, whole)
    finish([], as_json, prices=price_basis(), options=rows, whole_gpus=_json(whole, whole), note=CAVEAT)


def _amount(flag: str, text: str, least: int = 0) -> Fraction:
    try:
        amount = quantity(text)
    except ValueError as problem:
        raise typer.BadParameter(f"{problem}.", param_hint=flag) from None
    if 0 < amount < least:
        raise typer.BadParameter(f"{text} is a number of bytes. Add a unit, as in 5Gi.", param_hint=flag)
    return amount


def _json(option: Option, whole: Option) -> dict[str, Any]:
    return {
        "instance_type": option.instance.name,
        "gpu": option.instance.gpu,
        "sharing": option.pool.spec.sharing.model_dump(exclude_none=True),
        "share_gpu_memory_mib": option.pool.share_memory_mib(option.instance),
        "pods_per_node": option.pods_per_node,
        "nodes": option.nodes,
        "usd_per_hour": option.usd_per_hour,
        "saving_percent": round(100 * (1 - option.usd_per_hour / whole.usd_per_hour)),
        "pool": option.pool_config,
    }


def _print(options: list[Option], rows: list[dict[str, Any]], whole: Option) -> None:
    table(
        ("instance type", "GPU", "sharing", "GPU memory", "pods/node", "nodes", "per hour", "saving"),
        [
            (
                option.instance.name,
                option.instance.gpu,
                "fractional" if option.instance.fractional else option.pool.spec.sharing,
                f"{row['share_gpu_memory_mib']}Mi",
                option.pods_per_node,
                option.nodes,
                dollars(option.usd_per_hour),
                f"{row['saving_percent']}%",
            )
            for option, row in zip(options, rows, strict=True)
        ],
    )
    baseline = f"{whole.nodes} x {whole.instance.name} at {dollars(whole.usd_per_hour)} an hour"
    say(f"\nSavings are against the cheapest whole GPUs: {baseline}.\nPrices: {price_basis()}.\n{CAVEAT}\n")
    say("pools:\n  recommended:")
    for key, value in options[0].pool_config.items():
        # Every value is a plain word or number, so Python's spelling without quotes is YAML.
        say(f"    {key}: {value}".replace("'", ""))

"""Assembles the subcommands."""

import gc
import importlib
import pkgutil

import typer

from eks_gpu.cli import commands

app = typer.Typer(
    help="GPU pools on Amazon EKS. Exit 0 is success, 1 a refusal or a failed check, 2 wrong usage.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for _module in pkgutil.iter_modules(commands.__path__):
    app.command(_module.name)(importlib.import_module(f"{commands.__name__}.{_module.name}").command)


def main() -> None:
    gc.freeze()  # Searching what was imported for garbage takes a tenth of a `check`.
    app(prog_name="eks-gpu")

"""Runs the command line in this process."""

import json

from typer.testing import CliRunner

from eks_gpu.cli.main import app


def eks_gpu(*args, stdin=None):
    """The result has exit_code, stdout, stderr and output. An exception in the product fails the test."""
    return CliRunner().invoke(app, [str(arg) for arg in args], input=stdin, catch_exceptions=False)


def report(*args, stdin=None):
    """The `--json` report of a command, whose exit code must agree with it."""
    result = eks_gpu(*args, "--json", stdin=stdin)
    parsed = json.loads(result.stdout)
    assert result.exit_code == (0 if parsed["ok"] else 1)
    return parsed

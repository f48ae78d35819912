"""Our device plugin as a manifest for AKS, which installs a driver and no plugin.

AKS makes NVIDIA's runtime containerd's default on a GPU node, as AL2023 does, so the chart needs no change.
"""

import io
import os
import re
import shutil
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.scalarstring import SingleQuotedScalarString

from eks_gpu.spec.config_spec import Mirrors
from eks_gpu.spec.findings import ConfigError, Finding, error, warning
from eks_gpu.spec.pool import NAMESPACE, Pool


def manifest(pool: Pool, mirrors: Mirrors) -> tuple[str, list[Finding]]:
    """Starts Node. Raises ConfigError without it."""
    # Asked first, because jsii prints a traceback of its own when it fails to start.
    if not shutil.which(os.environ.get("JSII_NODE", "node")):
        message = "the device plugin's chart runs on Node.js, which was not found."
        raise ConfigError([error("node-missing", "export", message, "Install Node 22.")])
    from eks_gpu.k8s.device_plugin import DevicePluginChart
    from eks_gpu.k8s.namespace import NamespaceChart

    findings = []
    if mirrors.nvidia and ".dkr.ecr" in mirrors.nvidia:
        message = "is in ECR, which AKS nodes cannot log in to, so the plugin comes from NVIDIA's registry."
        findings.append(warning("not-carried", "mirrors.nvidia", message, "Edit its image to use a mirror."))
        mirrors = Mirrors()
    charts = NamespaceChart(NAMESPACE), DevicePluginChart(pool, NAMESPACE, mirrors)
    yaml, text = YAML(), io.StringIO()
    yaml.width = 4096
    yaml.dump_all([_quoted(item) for chart in charts for item in chart.objects()], text)
    return text.getvalue(), findings


def _quoted(value: Any) -> Any:
    """kubectl reads YAML 1.1, where a pool named `on` or `1e3` is not text unless it is quoted."""
    if isinstance(value, dict):
        return {key: _quoted(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_quoted(item) for item in value]
    if isinstance(value, str) and re.fullmatch(r"(?i)\d.*|y|n|yes|no|on|off", value):
        return SingleQuotedScalarString(value)
    return value

"""Download the Karpenter files that the tests check against, at the pinned tag.

python scripts/download_upstream.py DIR [--source URL]
"""

import argparse
import csv
import json
import sys
import urllib.request
from collections.abc import Iterator
from pathlib import Path

from ruamel.yaml import YAML

from eks_gpu.catalog.versions import KARPENTER

CRDS = (
    "karpenter.k8s.aws_ec2nodeclasses",
    "karpenter.sh_nodeclaims",
    "karpenter.sh_nodeoverlays",
    "karpenter.sh_nodepools",
)
POLICIES = "website/content/en/preview/getting-started/getting-started-with-karpenter/cloudformation.yaml"


def controller_actions(template: bytes) -> Iterator[tuple[str, str, str, str]]:
    """One row for each action in Karpenter's reference policies."""
    for name, resource in YAML(typ="base").load(template)["Resources"].items():
        if resource["Type"] != "AWS::IAM::ManagedPolicy":
            continue
        for statement in json.loads(resource["Properties"]["PolicyDocument"])["Statement"]:
            actions, arns = (
                [v] if isinstance(v, str) else v for v in (statement["Action"], statement["Resource"])
            )
            resources = sorted(arn.replace("AWS::", "").split(":", 5)[-1] for arn in arns)
            keys = sorted(key for tests in statement.get("Condition", {}).values() for key in tests)
            for action in actions:
                yield name, action, " ".join(resources), " ".join(keys)


def main() -> None:
    parser = argparse.ArgumentParser(description="Download Karpenter's CRDs, chart values and IAM actions.")
    parser.add_argument("directory", type=Path)
    parser.add_argument(
        "--source", default=f"https://raw.githubusercontent.com/aws/karpenter-provider-aws/v{KARPENTER}"
    )
    args = parser.parse_args()
    target = args.directory / f"karpenter-{KARPENTER}"
    if (target / "controller-actions.csv").exists():
        return

    def get(path: str) -> bytes:
        with urllib.request.urlopen(f"{args.source}/{path}", timeout=30) as response:
            return bytes(response.read())

    try:
        files = {f"crds/{crd}.yaml": get(f"pkg/apis/crds/{crd}.yaml") for crd in CRDS}
        files["values.yaml"] = get("charts/karpenter/values.yaml")
        rows = list(controller_actions(get(POLICIES)))
    except OSError as problem:
        sys.exit(f"Could not download from {args.source} ({problem}). Tests that need these files will skip.")
    (target / "crds").mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (target / name).write_bytes(content)
    with (target / "controller-actions.csv").open("w", newline="") as table:
        csv.writer(table).writerows([("policy", "action", "resources", "condition_keys"), *rows])


if __name__ == "__main__":
    main()

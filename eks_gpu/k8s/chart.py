"""The base of every chart."""

from typing import Any

import cdk8s


class Chart(cdk8s.Chart):
    """A chart in a cdk8s app of its own, because it cannot live in the CDK tree."""

    def __init__(self) -> None:
        super().__init__(cdk8s.App(), "chart", labels={"app.kubernetes.io/managed-by": "eks-gpu"})

    def objects(self) -> list[dict[str, Any]]:
        return list(self.to_json())

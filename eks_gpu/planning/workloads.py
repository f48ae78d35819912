"""Finds the pod templates in any manifest, by their shape, so that custom resources need no list."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from eks_gpu.planning.pods import BadPod, Pod, is_gpu_resource, read_pod
from eks_gpu.spec.documents import MIB, Document
from eks_gpu.spec.findings import Finding, KeyPath, dotted, error, warning

MAX_MANIFEST_BYTES = 16 * MIB


@dataclass(frozen=True)
class Workload:
    name: str
    """`Kind/name`, and the part's name where one object has several templates."""
    kind: str
    pod: Pod
    replicas: int
    file: str
    line: int

    def placed(self, finding: Finding) -> Finding:
        return replace(finding, file=self.file, line=self.line)


def find_workloads(document: Document) -> Iterator[Workload | Finding]:
    if not isinstance(document.data, dict | list):
        yield from document.place(
            [error("not-a-manifest", "", "is not a Kubernetes object.", "Check the path.")]
        )
    for path, item in objects(document.data):
        metadata = item["metadata"] if isinstance(item.get("metadata"), Mapping) else {}
        kind = str(item.get("kind"))
        name = f"{kind}/{metadata.get('name') or metadata.get('generateName') or 'unnamed'}"
        templates = list(_train_job(item, path) if kind == "TrainJob" else pod_specs(item, path))
        for at, spec, replicas in templates:
            label = (
                f"{name} {dotted(at[len(path) :]).removesuffix('.template.spec')}" if templates[1:] else name
            )
            try:
                yield Workload(
                    label, kind, read_pod(spec), _count(replicas), document.file, document.line(at)
                )
            except BadPod as problem:
                if _asks_for_gpu(spec):
                    finding = error(
                        "pod-invalid", label, f"would be refused: {problem}.", "Correct the pod spec."
                    )
                    yield replace(finding, file=document.file, line=document.line(at))
        if not templates and _asks_for_gpu(item) and kind != "NodePool":
            message = "asks for GPUs outside a pod template, so it was not checked."
            finding = warning("workload-not-understood", name, message, "Check the pods that it makes.")
            yield replace(finding, file=document.file, line=document.line(path))


def objects(data: Any, path: KeyPath = ()) -> Iterator[tuple[KeyPath, dict[str, Any]]]:
    """The objects in a document, which may be one object, a list, or a `kind: List`."""
    if isinstance(data, list):
        for index, item in enumerate(data):
            yield from objects(item, (*path, index))
    elif isinstance(data, dict) and str(data.get("kind")).endswith("List"):
        yield from objects(data.get("items"), (*path, "items"))
    elif isinstance(data, dict):
        yield path, data


def pod_specs(
    value: Any, path: KeyPath = (), counts: tuple[Any, ...] = ()
) -> Iterator[tuple[KeyPath, Any, Any]]:
    """Each pod spec under `value`, with its path and the counts on the way that multiply it."""
    if isinstance(value, list):
        for index, item in enumerate(value):
            yield from pod_specs(item, (*path, index), counts)
    elif isinstance(value, dict) and isinstance(value.get("containers"), list):
        yield path, value, counts
    elif isinstance(value, dict):
        keys = ("replicas" if "replicas" in value else "minReplicas", "numOfHosts")
        here = [value[key] for key in keys if value.get(key) is not None]
        if value.get("parallelism") is not None:
            both = [value["parallelism"], value.get("completions") or value["parallelism"]]
            here.append(min(both, key=lambda count: (len(str(count)), str(count))))
        for key, child in value.items():
            if key != "status":
                yield from pod_specs(child, (*path, key), (*counts, *here))


def _train_job(item: dict[str, Any], path: KeyPath) -> Iterator[tuple[KeyPath, Any, Any]]:
    """Kubeflow Trainer keeps the template in a runtime, and only the size and overrides in the job."""
    spec = item.get("spec")
    if isinstance(spec, dict) and isinstance(trainer := spec.get("trainer"), dict):
        pod: dict[str, Any] = {}
        for _, override in objects(spec.get("podTemplateOverrides")):
            pod |= override["spec"] if isinstance(override.get("spec"), dict) else {}
        pod["containers"] = [{"name": "node", "resources": trainer.get("resourcesPerNode")}]
        yield (*path, "spec", "trainer"), pod, (trainer.get("numNodes") or 1,)


def _count(counts: tuple[Any, ...]) -> int:
    total = 1
    for count in map(str, counts):
        if not (count.isascii() and count.isdecimal() and len(count) < 10):
            raise BadPod(f"{count!r} is not a number of pods")
        total *= int(count)
    return total


def _asks_for_gpu(value: Any, inside: bool = False) -> bool:
    if isinstance(value, list):
        return any(_asks_for_gpu(item) for item in value)
    return isinstance(value, dict) and any(
        (inside and (is_gpu_resource(key) or key == "gpu"))
        or _asks_for_gpu(child, key in ("limits", "requests", "resources"))
        for key, child in value.items()
    )

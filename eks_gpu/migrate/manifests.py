"""Finds the Kubernetes objects in a document."""

from collections.abc import Iterator

from eks_gpu.migrate.source import Source
from eks_gpu.planning.workloads import objects
from eks_gpu.spec.documents import Document


def sources_in(document: Document, module: str | None = None) -> Iterator[Source]:
    for at, item in objects(document.data):
        if isinstance(kind := item.get("kind"), str):
            lines = {path[len(at) :]: line for path, line in document.lines.items() if path[: len(at)] == at}
            source = Source(kind, "", item, document.file, lines, module)
            source.name = source["metadata"]["name"].text or "unnamed"
            yield source

"""Sends CDK's own kubectl handler the events that CloudFormation would, in its order."""

import json
import os
import subprocess
import sys
import zipfile
from contextlib import contextmanager
from graphlib import TopologicalSorter
from pathlib import Path

from tests.rig.synth import MANIFEST

_SERVE = """
import contextlib, json, sys, index
for line in sys.stdin:
    try:
        with contextlib.redirect_stdout(None):
            index.handler(json.loads(line), None)
        print("null", flush=True)
    except Exception as failure:
        print(json.dumps(str(failure)), flush=True)
"""


class UpdateFailed(Exception):
    """The stack has been rolled back."""


@contextmanager
def run_handler(assembly, plane, folder):
    """The Lambda's code and its layer's kubectl, both from the assembly's assets. Yields `send(event)`."""
    sources = [
        assembly.folder / asset["source"]["path"]
        for listing in assembly.folder.glob("*.assets.json")
        for asset in json.loads(listing.read_text())["files"].values()
    ]
    (code,) = {path for path in sources if (path / "apply").is_dir()}
    for path in filter(zipfile.is_zipfile, sources):
        with zipfile.ZipFile(path) as layer:
            if "kubectl/kubectl" in layer.namelist():
                Path(layer.extract("kubectl/kubectl", folder)).chmod(0o755)
    aws = folder / "kubectl" / "aws"
    aws.write_text(
        f'#!/bin/sh\n[ "$1 $2 $5" = "eks update-kubeconfig --kubeconfig" ] && cp "{plane.kubeconfig}" "$6"\n'
    )
    aws.chmod(0o755)
    env = os.environ | {"PATH": f"{aws.parent}:{os.environ['PATH']}", "PYTHONPATH": str(code)}
    env |= {"TEST_OUTDIR": str(folder), "KUBECACHEDIR": str(folder / "cache")}
    command = [sys.executable, "-B", "-W", "ignore", "-c", _SERVE]
    with subprocess.Popen(
        command, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as process:

        def send(event):
            print(json.dumps(event), file=process.stdin, flush=True)
            return json.loads(process.stdout.readline())

        try:
            yield send
        finally:
            process.kill()


class Deployer:
    """Only manifests are deployed. Other resources count for their place in the order."""

    def __init__(self, send):
        self.send, self.stacks, self.after_event = send, {}, lambda: None

    def deploy(self, assembly, *stacks, tamper=lambda resource: resource):
        """As `cdk deploy`: a stack that has left the assembly stays deployed."""
        order = TopologicalSorter({name: assembly.stacks_below(name) for name in assembly.templates})
        for name in order.static_order():
            if name in stacks or not stacks:
                manifests = {r.id: tamper(r) for r in assembly.resources(MANIFEST, name)}
                ids = TopologicalSorter({id: assembly.needs(name, id) for id in manifests}).static_order()
                self._update(name, {id: manifests[id] for id in ids if id in manifests})

    def destroy(self, *stacks):
        for name in stacks or list(reversed(self.stacks)):
            self._update(name, {})
            del self.stacks[name]

    def _update(self, name, new):
        old = self.stacks.get(name, {})
        begun = []
        for id, resource in new.items():
            if resource != old.get(id):
                begun.append(id)
                if failure := self._event("Update" if id in old else "Create", resource):
                    for changed in (id for id in old if id in begun):
                        assert not self._event("Update", old[changed])
                    # The provider framework does not pass on the delete of a resource that failed to create.
                    self._delete([new[made] for made in begun[:-1] if made not in old])
                    raise UpdateFailed(failure)
        self._delete([resource for id, resource in old.items() if id not in new])
        self.stacks[name] = new

    def _delete(self, resources):
        for resource in reversed(resources):
            assert not self._event("Delete", resource)

    def _event(self, request, resource):
        # CloudFormation passes every property as text.
        properties = {k: str(v).lower() if isinstance(v, bool) else v for k, v in resource.properties.items()}
        failure = self.send(
            {"RequestType": request, "ResourceType": resource.type, "ResourceProperties": properties}
        )
        self.after_event()
        return failure

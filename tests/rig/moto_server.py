"""A moto server on loopback."""

import os
import subprocess
import sys
from contextlib import contextmanager

import requests

from tests.rig.tools import free_port, wait_for


@contextmanager
def run_moto():
    port = free_port()
    # CloudFormation in moto fetches templates only from a host that is called `localhost`.
    url = f"http://localhost:{port}"
    env = os.environ | {"MOTO_IAM_LOAD_MANAGED_POLICIES": "true", "MOTO_EC2_LOAD_DEFAULT_AMIS": "false"}
    command = [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", str(port)]
    with subprocess.Popen(command, env=env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:

        def up():
            try:
                return requests.get(f"{url}/moto-api/", timeout=5).ok
            except OSError:
                return False

        try:
            wait_for(up, "moto")
            yield url
        finally:
            process.kill()

"""The specification's own design: pytest drives Compose, with a fresh SUT for each test."""

import os
import subprocess
import time
import uuid

import pytest


@pytest.fixture(scope="session")
def compose(tmp_path_factory):
    project = "tierloop-peer-" + uuid.uuid4().hex[:8]
    file = os.path.join(os.path.dirname(__file__), "compose.yml")

    def run(*args):
        fdr = tmp_path_factory.mktemp("fdr")
        fdr.chmod(0o777)
        command = [os.environ["COMPOSE"], "--progress", "quiet", "-p", project, "-f", file, *args]
        subprocess.run(command, env={**os.environ, "FDR": str(fdr)}, check=True)

    run.started = False
    yield run
    run("down", "--volumes")


@pytest.fixture
def clean_sut(compose):
    if compose.started:
        compose("up", "--wait", "--force-recreate", "--no-deps", "gps-denied-onboard")
    else:
        compose("up", "--wait")
        compose.started = True


@pytest.mark.parametrize("n", range(int(os.environ["SCENARIOS"])))
def test_one_second(clean_sut, n):
    time.sleep(1)

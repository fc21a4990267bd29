"""A Dask scheduler on loopback, with workers started as a user starts them."""

import contextlib
import subprocess
import sys

import pytest


@contextlib.contextmanager
def worker_process(address):
    command = [sys.executable, "-m", "distributed.cli.dask_worker", address]
    options = ["--host", "127.0.0.1", "--nthreads", "1", "--no-nanny", "--no-dashboard"]
    process = subprocess.Popen([*command, *options], stderr=subprocess.DEVNULL)
    try:
        yield process
    finally:
        process.kill()
        process.wait()


@pytest.fixture(scope="module")
def client():
    distributed = pytest.importorskip("distributed")
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "protocol": "tcp"}
    with (
        distributed.LocalCluster(n_workers=0, **loopback) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture(scope="module")
def workers(client):
    address = client.scheduler.address
    with worker_process(address) as first, worker_process(address) as second:
        client.wait_for_workers(2, timeout=120)
        yield first, second

"""Nothing listens beyond the address that it was given."""

import re
import shlex
import socket
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

distributed = pytest.importorskip("distributed")
psutil = pytest.importorskip("psutil")

MANUAL = Path(__file__).parents[2] / "docs" / "scaling.md"


def listening(process):
    connections = (
        each for one in [process, *process.children(recursive=True)] for each in one.net_connections()
    )
    return {each.laddr.ip for each in connections if each.status == psutil.CONN_LISTEN}


def test_a_local_cluster_listens_on_loopback_alone(client):
    assert listening(psutil.Process()) == {"127.0.0.1"}


def test_the_documented_commands_listen_on_their_host_alone(tmp_path):
    commands = re.findall(r"(?m)^dask .*", MANUAL.read_text(encoding="utf-8"))
    assert ["--dashboard-address 127.0.0.1:0" in command for command in commands] == [True, True]
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    here = [re.sub(r"10\.0\.0\.\d", "127.0.0.1", command).replace("8786", str(port)) for command in commands]
    with ExitStack() as stack:
        started = []
        for command in (f"{here[0]} --port {port}", here[1]):
            arguments = [sys.executable, "-m", *shlex.split(command)]
            process = stack.enter_context(
                subprocess.Popen(arguments, cwd=tmp_path, stderr=subprocess.DEVNULL)
            )
            stack.callback(process.terminate)
            started.append(psutil.Process(process.pid))
        with distributed.Client(f"tcp://127.0.0.1:{port}", timeout=60, set_as_default=False) as client:
            client.wait_for_workers(1, timeout=60)
            assert [listening(process) for process in started] == [{"127.0.0.1"}] * 2

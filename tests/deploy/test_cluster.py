"""Runs cluster_checks.py on a network of its own, where the shipped names and ports are free.

With `pytest -s` it prints each replica's share, and the calls that each check made.
"""

import os
import sys
from pathlib import Path

from tests.deploy.shipped import ROOT
from tests.support.tools import output_of, tool, unshare

SET_UP = '"$0" link set lo up && mount --bind "$1" /etc/resolv.conf && shift && exec "$@"'


def test_replicas_behind_the_proxy_and_without_it(tmp_path):
    for name in ("haproxy", "prometheus"):
        tool(name)
    resolver = tmp_path / "resolv.conf"
    resolver.write_text("nameserver 127.0.0.11\n")
    # When the first process of a PID namespace ends, so do all the others.
    apart = unshare("--net", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc")
    checks = Path(__file__).with_name("cluster_checks.py")
    pytest = (sys.executable, "-m", "pytest", "-x", f"--basetemp={tmp_path / 'inner'}", checks)
    variables = {name: value for name, value in os.environ.items() if "proxy" not in name.lower()}
    variables["OPSERVE_TEST_OWN_NETWORK"] = "1"
    command = (*apart, "sh", "-c", SET_UP, tool("ip"), resolver, *pytest, "-rP")
    print(output_of(*command, cwd=ROOT, env=variables))

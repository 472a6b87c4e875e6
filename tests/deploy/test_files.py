"""Each file for deploying passes its own tool's check, and fits the real server."""

import json
import re
import subprocess
import urllib.request
from pathlib import Path

import kubernetes_validate
import pytest
import yaml

from tests.deploy.shipped import DEPLOY, ROOT, entrypoints, metric_names
from tests.support.tools import output_of, tool


def test_compose():
    command = ("--file", DEPLOY / "compose.yaml", "config", "--format=json")
    services = json.loads(output_of(tool("docker-compose"), *command))["services"].values()
    mounts = [mount for service in services for mount in service.get("volumes", [])]
    files = [Path(mount["source"]) for mount in mounts if mount["type"] == "bind"]
    assert files and all(path.exists() for path in files)
    assert {port["host_ip"] for s in services for port in s.get("ports", [])} == {"127.0.0.1"}


def test_prometheus():
    output_of(tool("promtool"), "check", "config", DEPLOY / "prometheus/prometheus.yml")
    output_of(tool("promtool"), "test", "rules", Path(__file__).with_name("alerts_test.yml"))


def test_workflows():
    output_of(tool("actionlint"), *(ROOT / ".github/workflows").iterdir())


def test_systemd_unit(environment, tmp_path):
    unit = (DEPLOY / "opserve.service").read_text()
    copy = tmp_path / "opserve.service"
    copy.write_text(unit.replace("ExecStart=", f"ExecStart={environment['OPSERVE_BIN']}/"))
    command = (tool("systemd-analyze"), "verify", copy)
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "opserve.service" not in result.stderr  # An unknown setting is only a warning.


def test_smoke_test(environment, server):
    output_of(ROOT / "scripts/smoke-test", server, f"{environment['OPSERVE_BIN']}/opserve")


def rendered(overlay):
    text = output_of(tool("kubectl"), "kustomize", DEPLOY / "kubernetes" / overlay)
    return {resource["kind"]: resource for resource in yaml.safe_load_all(text)}


@pytest.mark.parametrize("overlay", ["cpu", "gpu"])
def test_kubernetes_schemas(overlay):
    resources = rendered(overlay)
    assert len(resources) == 4
    for resource in resources.values():
        kubernetes_validate.validate(resource, kubernetes_validate.latest_version(), strict=True)


def peak_memory(metrics, rpc_threads, on_gpu):
    """The host's part of the bound in docs/reliability.md, for one device."""
    found = re.findall(r'opserve_limit{name="max_(\w+?)(?:_bytes)?"} (\S+)', metrics)
    most = {name: float(value) for name, value in found}
    base = 512 << 20
    parsing = 28 * most["message"] + 2048 * most["message_parts"] + 2 * most["plan"]
    reading = 2 * most["transport"] + rpc_threads * parsing
    tensors = 2 * (most["queued"] + most["stored"]) + (0 if on_gpu else 8 / 7 * most["working"])
    plans = (1 << 20) * (most["plans"] + 4 * most["batch_size"])
    return base + reading + 1.25 * tensors + 2 * most["pooled"] + plans


@pytest.mark.parametrize(("overlay", "image"), [("cpu", "pocl"), ("gpu", "nvidia")])
def test_the_server_runs_as_a_pod_would(environment, tmp_path, overlay, image):
    pod = rendered(overlay)["Deployment"]["spec"]["template"]["spec"]
    (container,) = pod["containers"]
    flags = dict(flag.split("=") for flag in entrypoints()[image] + container["args"])
    ports = {port["name"]: port["containerPort"] for port in container["ports"]}
    assert flags["--listen"] == f"[::]:{ports['grpc']}"
    assert flags["--metrics"] == f"[::]:{ports['metrics']}"
    stopping = float(flags["--drain_delay_seconds"]) + float(flags["--grace_seconds"])
    assert stopping < pod["terminationGracePeriodSeconds"]

    # The secrets, under the names that `kubectl create secret` gives their files.
    mounts = {m["name"]: tmp_path / m["mountPath"][1:] for m in container["volumeMounts"]}
    for folder in mounts.values():
        folder.mkdir(parents=True)
    (mounts["tokens"] / "tokens").write_text("a-token-that-is-long-enough\n")
    request = "req -x509 -newkey ed25519 -nodes -subj /CN=opserve -keyout tls.key -out tls.crt"
    output_of(tool("openssl"), *request.split(), cwd=mounts["tls"])

    flags |= {"--listen": "127.0.0.1:0", "--metrics": "127.0.0.1:0", "--device": "auto"}
    words = [f"{name}={value}".replace("=/", f"={tmp_path}/") for name, value in flags.items()]
    command = [f"{environment['OPSERVE_BIN']}/opserved", *words]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as process:
        try:
            assert "listening" in process.stdout.readline()
            url = f"http://{process.stdout.readline().split()[-1]}"
            http = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            for probe in ("startupProbe", "readinessProbe", "livenessProbe"):
                assert http.open(url + container[probe]["httpGet"]["path"]).status == 200
            metrics = http.open(f"{url}/metrics").read().decode()
        finally:
            process.kill()
    served = re.findall(r"(?m)^(?:# TYPE )?(\w+)", metrics)
    assert metric_names() and metric_names() <= set(served)
    memory = int(container["resources"]["limits"]["memory"].removesuffix("Gi")) << 30
    assert peak_memory(metrics, int(flags["--rpc_threads"]), on_gpu=overlay == "gpu") < memory

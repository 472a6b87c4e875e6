"""Each file for deploying passes its own tool's check, and fits the real server."""

import json
import re
import subprocess
from pathlib import Path

import kubernetes_validate
import opserve
import pytest
import yaml

from tests.deploy.shipped import DEPLOY, ROOT, entrypoints, metric_names
from tests.lifecycle.observing import factor
from tests.support.servers import Server
from tests.support.small_models import put, times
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
    return list(yaml.safe_load_all(text))


@pytest.mark.parametrize("overlay", ["cpu", "gpu"])
def test_kubernetes_schemas(overlay):
    resources = rendered(overlay)
    assert len(resources) == 5
    for resource in resources:
        kubernetes_validate.validate(resource, kubernetes_validate.latest_version(), strict=True)


def peak_memory(metrics, rpc_threads, on_gpu):
    """The host's part of the bound in docs/reliability.md, for one device."""
    found = re.findall(r'opserve_limit{name="max_(\w+?)(?:_bytes)?"} (\S+)', metrics)
    most = {name: float(value) for name, value in found}
    base = 512 << 20
    parsing = 28 * most["message"] + 2048 * most["message_parts"] + 2 * most["plan"]
    reading = 2 * most["transport"] + rpc_threads * parsing
    tensors = 2 * (most["queued"] + most["stored"])
    tensors += 0 if on_gpu else 8 / 7 * most["working"] + most["model"]
    plans = (1 << 20) * (most["plans"] + 4 * most["batch_size"])
    return base + reading + 1.25 * tensors + 2 * most["pooled"] + plans


def flags_of(image, container):
    words = entrypoints()[image] + container["args"]
    return dict(word.split("=") if "=" in word else (word, "true") for word in words)


def serve_as(flags, environment, root):
    """With any free ports, and with `root` for the root of the container."""
    flags = flags | dict.fromkeys(("--metrics", "--http"), "127.0.0.1:0") | {"--device": "auto"}
    del flags["--listen"]
    words = [f"{name}={value}".replace("=/", f"={root}/") for name, value in flags.items()]
    return Server(environment, *words)


@pytest.mark.parametrize(("overlay", "image"), [("cpu", "pocl"), ("gpu", "nvidia")])
def test_the_server_runs_as_a_pod_would(environment, tmp_path, overlay, image):
    (deployment,) = (each for each in rendered(overlay) if each["kind"] == "Deployment")
    pod = deployment["spec"]["template"]["spec"]
    (container,) = pod["containers"]
    flags = flags_of(image, container)
    ports = {port["name"]: port["containerPort"] for port in container["ports"]}
    assert flags["--listen"] == f"[::]:{ports['grpc']}"
    assert flags["--metrics"] == f"[::]:{ports['metrics']}"
    assert flags["--http"] == f"[::]:{ports['http']}"
    stopping = float(flags["--drain_delay_seconds"]) + float(flags["--grace_seconds"])
    assert stopping < pod["terminationGracePeriodSeconds"]

    # The secrets, under the names that `kubectl create secret` gives their files.
    mounts = {m["name"]: tmp_path / m["mountPath"][1:] for m in container["volumeMounts"]}
    for folder in mounts.values():
        folder.mkdir(parents=True)
    (mounts["tokens"] / "tokens").write_text("a-token-that-is-long-enough\n")
    request = "req -x509 -newkey ed25519 -nodes -subj /CN=opserve -keyout tls.key -out tls.crt"
    output_of(tool("openssl"), *request.split(), cwd=mounts["tls"])
    put(mounts["models"] / "m.onnx", times(1))

    with serve_as(flags, environment, tmp_path) as server:
        for probe in ("startupProbe", "readinessProbe", "livenessProbe"):
            assert server.get(container[probe]["httpGet"]["path"])[0] == 200
        metrics = server.get("/metrics")[1]
    served = re.findall(r"(?m)^(?:# TYPE )?(\w+)", metrics)
    assert metric_names() and metric_names() <= set(served)
    memory = int(container["resources"]["limits"]["memory"].removesuffix("Gi")) << 30
    assert peak_memory(metrics, int(flags["--rpc_threads"]), on_gpu=overlay == "gpu") < memory


@pytest.mark.parametrize("path", ["model.onnx", "export.onnx", "m/3/model.onnx", "onnx/model.onnx"])
def test_kserve_runtime_serves_what_was_downloaded_under_the_services_name(
    environment, tmp_path, path
):
    text = (DEPLOY / "kserve/runtime.yaml").read_text().replace("{{.Name}}", "flowers")
    (container,) = yaml.safe_load(text)["spec"]["containers"]
    pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "predictor"}}
    pod["spec"] = {"containers": [container]}
    kubernetes_validate.validate(pod, kubernetes_validate.latest_version(), strict=True)
    flags, probe = flags_of("pocl", container), container["readinessProbe"]["httpGet"]
    assert flags["--http"] == f"[::]:{probe['port']}"

    put(tmp_path / "mnt/models" / path, times(3))
    with serve_as(flags, environment, tmp_path) as server, opserve.Client(server.address) as client:
        output_of(
            "curl", "--silent", "--fail", "--noproxy", "*", server.http_address + probe["path"]
        )
        assert factor(client, "flowers") == 3

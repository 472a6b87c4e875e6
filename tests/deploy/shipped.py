"""What the Dockerfile and the files in deploy/ say."""

import json
import re
from pathlib import Path

import yaml

ROOT = Path(__file__).resolve().parents[2]
DEPLOY = ROOT / "deploy"


def entrypoints():
    """The server's flags in each image."""
    found = re.findall(r"^FROM runtime AS (\w+)$.*?^ENTRYPOINT (.*?)$", _dockerfile(), re.M | re.S)
    return {target: json.loads(words)[1:] for target, words in found}


def variables(target):
    """The environment that an image's own stage sets."""
    stage = _dockerfile().partition(f"FROM runtime AS {target}\n")[2].partition("\nFROM ")[0]
    words = " ".join(re.findall(r"^ENV (.*)", stage, re.M)).split()
    return dict(word.split("=") for word in words)


def compose_flags():
    compose = yaml.safe_load((DEPLOY / "compose.yaml").read_text())
    return entrypoints()["pocl"] + compose["services"]["opserve"]["command"]


def dashboard_queries(model):
    panels = json.loads((DEPLOY / "grafana/dashboard.json").read_text())["panels"]
    queries = [target["expr"] for panel in panels for target in panel.get("targets", [])]
    return [query.replace("$__rate_interval", "5m").replace("$model", model) for query in queries]


def metric_names():
    """The server's metrics that any file or the manual's page names."""
    files = [
        ROOT / "docs/deployment.md",
        *(path for path in DEPLOY.rglob("*") if _is_shipped(path)),
    ]
    text = "".join(path.read_text() for path in files)
    return set(re.findall(r"\b(?:opserve|process)_[a-z][a-z_]+", text))


def _is_shipped(path):
    return path.is_file() and not path.is_relative_to(DEPLOY / "models")


def _dockerfile():
    return (ROOT / "Dockerfile").read_text()

"""The folders of the product depend on each other in one direction only."""

import graphlib
import itertools
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
FOLDERS = ("core", "kernels", "selftest", "graph", "import", "formats", "wire", "client", "server")
# Where an included path may start.
SEARCH_PATH = (".", "core/include", "client/include")
# What the files of a folder may not include. Generated messages end in .pb.h.
FORBIDDEN = {
    "graph": r"(server|import|wire|grpc|grpcpp|grpc\+\+|google/protobuf)/.*|.*\.pb\.h",
    "import": r"(server|kernels/runtime)/.*",
}


def part_of(path):
    """A top folder. In server/, a subfolder, or a header with its source, like server/log."""
    top, below, *_ = path.parts
    if (top, below) == ("kernels", "ops") and path.name in ("cases.cc", "reference.cc"):
        return "selftest"  # They lie beside their operator, but are built into that library.
    return f"server/{Path(below).stem}" if top == "server" else top


def includes(root, *folders):
    """Each source file of these folders, with each name that it includes."""
    files = (f for top in folders for f in root.glob(f"{top}/**/*"))
    for file in sorted(f for f in files if f.suffix in (".h", ".cc", ".cl")):
        for name in re.findall(r'^#\s*include ["<](.+?)[">]', file.read_text(), re.MULTILINE):
            yield file.relative_to(root), name


def include_graph(root):
    """For each part, the other parts that it includes, each with one line that does so."""
    graph = {}
    for path, name in includes(root, *FOLDERS):
        edges = graph.setdefault(part_of(path), {})
        for target in (Path(start, name) for start in SEARCH_PATH):
            if (root / target).is_file() and part_of(target) != part_of(path):
                edges.setdefault(part_of(target), f"{path} includes {name}")
    return graph


def cycle_in(graph):
    """The includes that form one cycle, if there is any."""
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        parts = error.args[1]  # Each is included by the next.
        return [graph[user][used] for used, user in itertools.pairwise(parts)]
    return []


def forbidden_in(root, folder):
    return [
        f"{path} includes {name}"
        for path, name in includes(root, folder)
        if re.fullmatch(FORBIDDEN[folder], name)
    ]


def test_there_is_no_cycle():
    graph = include_graph(ROOT)
    assert "core" in graph["wire"] and "server/rpc" in graph["server/native"]
    assert cycle_in(graph) == []


@pytest.mark.parametrize("folder", FORBIDDEN)
def test_a_folder_includes_nothing_forbidden(folder):
    assert forbidden_in(ROOT, folder) == []


@pytest.mark.parametrize(
    ("folder", "include"),
    [
        ("graph", '"server/log.h"'),
        ("graph", '"import/pipeline/import.h"'),
        ("graph", '"wire/tensors.h"'),
        ("graph", "<grpcpp/grpcpp.h>"),
        ("graph", "<google/protobuf/message.h>"),
        ("graph", '"opserve/v1/tensor.pb.h"'),
        ("import", '"server/log.h"'),
        ("import", '"kernels/runtime/device.h"'),
    ],
)
def test_a_forbidden_include_is_found(folder, include, tmp_path):
    (tmp_path / folder).mkdir()
    (tmp_path / folder / "x.h").write_text(f'#include "kernels/op.h"\n#include {include}\n')
    assert forbidden_in(tmp_path, folder) == [f"{folder}/x.h includes {include[1:-1]}"]


def test_a_cycle_is_found(tmp_path):
    for folder, other in (("a", "b"), ("b", "a")):
        (tmp_path / "server" / folder).mkdir(parents=True)
        (tmp_path / "server" / folder / "x.h").write_text(f'#include "server/{other}/x.h"\n')
    assert sorted(cycle_in(include_graph(tmp_path))) == [
        "server/a/x.h includes server/b/x.h",
        "server/b/x.h includes server/a/x.h",
    ]

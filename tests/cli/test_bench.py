"""The load generator sends what it says it sends. Speed is not judged here."""

import json
import re

import pytest

JOB = ("bench", "convert", "random:u8:4096", "--y-dtype=s8", "--warm-up=0")


def count(opserve, name):
    return int(re.search(rf"^  {name} +(\d+)$", opserve("info"), re.M)[1])


@pytest.mark.parametrize(
    ("flags", "connections"),
    [
        ("", 1),
        ("--callers=5 --connections=2", 2),
        ("--callers=2 --in-flight=8", 1),
        ("--callers=2 --in-flight=4 --shared-memory", 1),
        ("--stored-inputs", 1),
    ],
)
def test_counts_agree_with_the_server(opserve, flags, connections):
    before = count(opserve, "batched_jobs")
    report = json.loads(opserve(*JOB, "--count=50", "--json", *flags.split()))
    assert (report["requests"], report["failures"]) == (50, 0)
    # Each connection starts with a trial call.
    assert count(opserve, "batched_jobs") - before == 50 + connections
    assert 0 < report["p50"] <= report["p99"] <= report["max"] <= report["seconds"]
    assert report["requests_per_second"] == pytest.approx(50 / report["seconds"])
    assert report["batch_size"] >= 1


def test_a_duration_ends_it(opserve):
    assert re.search(r"^latency +p50 .* p99 ", opserve(*JOB, "--duration=0.1"), re.M)


def test_idle_gaps_are_waited_out(opserve):
    report = json.loads(opserve(*JOB, "--count=3", "--idle=0.05", "--max-idle=0.06", "--json"))
    assert report["seconds"] >= 0.15


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--callers=0", "--callers"),
        ("--connections=2", "--connections"),
        ("--duration=inf", "--duration"),
        ("--idle=2 --max-idle=1", "idle gap"),
        ("--idle=1 --in-flight=2", "idle gaps"),
        ("--shift=99", "shift"),
    ],
)
def test_refusals(opserve, flags, cause):
    assert cause in opserve.error(*JOB, *flags.split())

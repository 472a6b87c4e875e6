"""Devices that lack parts of OpenCL which are optional."""

import subprocess

import numpy as np


def test_a_device_without_subnormals_warns_and_still_finds_them_true(subject, tmp_path):
    (tmp_path / "rules").write_text("flush -1 0 -1\nchild_flush -1 0 -1\n")
    server = subject(
        f"--cache_dir={tmp_path}/cache", faults=True, wrapper=["env", f"OPSERVE_FAULTS={tmp_path}"]
    )
    assert "numbers under 1.2e-38 for zero" in server.log()
    x = np.array([0, -0.0, 1e-45, -1e-40, 1, np.nan], np.float32)
    assert server.client.convert(x, y_dtype="bool").tolist() == [False] * 2 + [True] * 4
    assert "SUBNORMALS=0" in server.log()


def test_an_embedded_device_without_long_integers_is_left_out(environment, tmp_path):
    (tmp_path / "rules").write_text("embedded -1 0 -1\n")
    programs = environment["OPSERVE_BIN"]
    faults = {"LD_PRELOAD": f"{programs}/libopencl_faults.so", "OPSERVE_FAULTS": str(tmp_path)}
    command = [f"{programs}/opserved", "--list_devices"]
    listed = subprocess.run(command, env=environment | faults, capture_output=True, text=True)
    assert "lacks 64-bit integers" in listed.stdout + listed.stderr

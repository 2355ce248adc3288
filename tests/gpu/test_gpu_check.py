"""The program of `make test-gpu`."""

import os
import subprocess
import sys

import pytest

import gpu_check


def check(report, *flags, **env):
    command = [sys.executable, gpu_check.__file__, "--report", report, *flags]
    return subprocess.run(command, env=os.environ | env).returncode, report.read_text()


@pytest.mark.slow
@pytest.mark.timeout(600)
def test_every_check_passes_on_the_simulated_card(tmp_path):
    code, report = check(tmp_path / "report.txt", "--simulated", "--seconds", "1")
    assert code == 0 and report.count("\npass  ") == 9, report
    assert report.startswith("Simulated GPU") and "the training step is graphed bf16" in report


@pytest.mark.slow
def test_with_no_card_the_report_says_so(tmp_path):
    code, report = check(tmp_path / "report.txt", CUDA_VISIBLE_DEVICES="")
    assert code == 1 and report.startswith("FAIL  device cuda: there is no GPU")

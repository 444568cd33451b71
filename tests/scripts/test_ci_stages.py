"""The functions that run the stages of .ci/run."""

import re
import subprocess

from harness import PATIENCE, ROOT


def run_stages(folder, lines):
    script = f"""\
source "$0/scripts/common.sh"; source .ci/stages.sh; cd "$1"; begin_stages logs
{lines}
await_stages"""
    argv = ["bash", "-c", script, ROOT, folder]
    done = subprocess.run(argv, input="", capture_output=True, text=True, timeout=PATIENCE)
    rows = re.findall(r"^(\w+) +(\w+) +\d+ +\d+$", done.stdout, re.MULTILINE)
    return done.returncode, dict(rows), done.stdout


def test_two_stages_run_at_once_and_each_is_timed(tmp_path):
    lines = "mkfifo pipe; stage reader cat pipe; stage writer tee pipe; stage last true"
    status, results, _ = run_stages(tmp_path, lines)
    assert (status, results) == (0, {"reader": "passed", "writer": "passed", "last": "passed"})


def test_a_failed_stage_is_shown_and_fails_the_run_once_the_others_have_run(tmp_path):
    lines = "stage bad sh -c 'echo the cause >&2; exit 3'; stage second true; stage third true"
    status, results, output = run_stages(tmp_path, lines)
    assert (status, results) == (1, {"bad": "FAILED", "second": "passed", "third": "passed"})
    assert "==== bad ====\nthe cause\n" in output


def test_a_stage_can_be_interrupted(tmp_path):
    status, results, _ = run_stages(tmp_path, "stage interrupted sh -c 'kill -INT $$; true'")
    assert status == 1 and "passed" not in results.values()

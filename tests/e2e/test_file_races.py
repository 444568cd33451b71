"""A request is renamed into place while a guest script looks at it, and must not look odd."""

import subprocess

import pytest
from harness import PATIENCE, ROOT

LOOKS = 30_000
# Each prints "other" for a file that it would refuse as a request.
LOOKERS = {
    "sandbox/files/files.sh": "print_size() { :; }; look() { stat_file request; }",
    "launcher/guest/frames.sh": "look() { may_write request || echo other; }",
}


@pytest.mark.parametrize("script", LOOKERS)
def test_a_plain_file_that_comes_and_goes_never_looks_odd(tmp_path, script):
    loop = f'n=0; while [ "$((n += 1))" -le {LOOKS} ]; do look; done; echo done'
    source = f"{(ROOT / script).read_text()}\n{LOOKERS[script]}\n{loop}"
    part, request, seen = tmp_path / "part", tmp_path / "request", tmp_path / "seen"
    part.touch()
    argv = ["timeout", str(PATIENCE), "sh", "-c", source]
    with seen.open("w") as out, subprocess.Popen(argv, cwd=tmp_path, stdout=out, stderr=out) as sh:
        while sh.poll() is None:
            part.rename(request)
            request.rename(part)
    assert set(seen.read_text().splitlines()) - {"absent"} == {"done"}

"""The Python package, built by pip without isolation and without an index."""

import sys
import zipfile

import pytest
from building import GUEST, GUEST_OUTPUT, assert_command_works, given_folder, run

HOST = """\
import sys
import hostcall

assert hostcall.__file__.startswith(sys.prefix), hostcall.__file__

@hostcall.tool(source=None, sink=None, identity=None)
def length(text: str) -> int:
    return len(text)

print(hostcall.run(sys.argv[1], tools=[length]).stdout, end="")
"""
OFFLINE = ["--no-index", "--no-cache-dir", "--disable-pip-version-check"]
# The folder and the type are those of the other builds, whose objects ccache then has.
BUILD = ["--no-build-isolation", "-Cbuild-dir=build", "-Ccmake.build-type=RelWithDebInfo"]


@pytest.fixture
def builder():
    """A Python that has pip and scikit-build-core."""
    return given_folder("HOSTCALL_WHEEL_TOOLS") / "bin/python"


def assert_package_works(venv, folder):
    assert run(venv / "bin/python", "-I", "-c", HOST, GUEST, cwd=folder) == GUEST_OUTPUT
    assert_command_works(venv / "bin/hostcall", folder)


def test_a_wheel_works_in_a_fresh_virtualenv_of_another_python(builder, source, tmp_path):
    modules = {f"hostcall/{path.name}" for path in source.glob("python/hostcall/*.py*")}
    run(builder, "-m", "pip", "wheel", *OFFLINE, *BUILD, source, cwd=tmp_path)
    source.rename(tmp_path / "gone")
    (wheel,) = tmp_path.glob("hostcall-*.whl")
    with zipfile.ZipFile(wheel) as archive:
        names = [name for name in archive.namelist() if ".dist-info/" not in name]
    assert modules and modules | {"hostcall/py.typed"} <= set(names)
    others = [name.partition("/")[2] for name in names if not name.startswith("hostcall/")]
    assert others == ["scripts/hostcall"]

    venv = tmp_path / "venv"
    run(sys.executable, "-m", "venv", "--without-pip", venv)
    run(builder, "-m", "pip", "--python", venv, "install", *OFFLINE, wheel)
    assert_package_works(venv, tmp_path)


@pytest.mark.full
def test_pip_installs_from_a_git_url(builder, repository, tmp_path):
    venv = tmp_path / "venv"
    run(builder, "-m", "venv", "--without-pip", "--system-site-packages", venv)
    url = f"git+{repository.as_uri()}"
    run(venv / "bin/python", "-m", "pip", "install", *OFFLINE, *BUILD, url, TMPDIR=tmp_path)
    assert_package_works(venv, tmp_path)

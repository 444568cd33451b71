"""A venv's or conda's interpreter starts in bwrap, and its surroundings stay hidden."""

import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

import hostcall
import pytest
from harness import BUILD, PATIENCE
from hostcall.errors import InvalidError

VERSION = f"python{sys.version_info.major}.{sys.version_info.minor}"
SYSTEM = Path("/usr/bin/python3").resolve()
SHOW = "import sys, polars; print(sys.prefix, polars.origin)"


def make_venv(prefix, **options):
    venv.create(prefix, **{"symlinks": True, **options})
    (prefix / "lib" / VERSION / "site-packages/polars.py").write_text("origin = 'venv'")
    return str(prefix / "bin/python")


def make_installation(prefix):
    """A Python outside /usr, of the layout that pyenv and uv have."""
    library = prefix / "lib" / SYSTEM.name
    library.mkdir(parents=True)
    for entry in Path("/usr/lib", SYSTEM.name).iterdir():
        (library / entry.name).symlink_to(entry)
    (prefix / "bin").mkdir()
    return Path(shutil.copy(SYSTEM, prefix / "bin"))


def plant(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text("secret")
    return [str(root / name) for name in names]


def printed(code, interpreter, **options):
    return hostcall.run(code, interpreter=interpreter, timeout=PATIENCE, **options).check().stdout


def visible(paths):
    return f"import os; print([p for p in {paths!r} if os.path.lexists(p)])"


@pytest.fixture
def home(tmp_path):
    """Private, and with characters that a pattern or a shell would take for its own."""
    made = tmp_path / "my [home]*"
    made.mkdir(mode=0o700)
    return made


@pytest.mark.parametrize("place", [".venv", "."])
@pytest.mark.parametrize("symlinks", [True, False])
def test_a_venv_is_shown_without_its_project(home, place, symlinks):
    python = make_venv(home / place, symlinks=symlinks)
    secrets = plant(home, ".env", "bin/deploy.sh", "lib/keys.py", "src/app.py")
    (home / place / "lib" / VERSION / "site-packages/editable.pth").write_text(str(home))
    assert printed(f"{SHOW}\n{visible(secrets)}", python) == f"{home / place} venv\n[]\n"


@pytest.mark.parametrize("kind", ["--symlinks", "--copies"])
def test_the_python_behind_a_venv_is_shown_through_its_links(home, kind):
    base = make_installation(home / ".local/share/uv/cpython-3.x.1")
    (home / ".local/share/uv/cpython-3.x").symlink_to(base.parent.parent)
    (home / ".local/bin").mkdir()
    (home / ".local/bin/python3").symlink_to(f"../share/uv/cpython-3.x/bin/{base.name}")
    secrets = plant(
        home,
        ".local/bin/tool",
        ".local/share/keyring",
        f".local/lib/{base.name}/site-packages/a.py",
    )
    make = [home / ".local/bin/python3", "-m", "venv", "--without-pip", kind, home / "env"]
    subprocess.run(make, check=True)
    python, code = str(home / "env/bin/python"), "import os; print(os.__file__)"
    on_host = subprocess.run([python, "-c", code], check=True, capture_output=True, text=True)
    assert printed(f"{code}\n{visible(secrets)}", python) == f"{on_host.stdout}[]\n"


def test_a_conda_environment_is_shown_without_its_variables_or_neighbours(home):
    python = make_installation(home)
    shown = plant(home, "share/proj/proj.db", "lib/R/base")
    hidden = plant(home, "conda-meta/state", "etc/conda/activate.d/a.sh", ".condarc", "envs/b/c")
    hidden += plant(home, "ssl/private.key")
    assert printed(visible(shown + hidden), str(python)) == f"{shown}\n"


def test_conda_in_dot_local_does_not_show_the_users_data(home):
    python = make_installation(home / ".local")
    hidden = plant(home / ".local", "conda-meta/history", "share/keyring")
    assert printed(visible(hidden), str(python)) == "[]\n"


def test_a_script_brings_its_interpreter(tmp_path):
    script = tmp_path / "start"
    script.write_text(f"#!{make_venv(tmp_path / 'env')}\n{SHOW}")
    script.chmod(0o755)
    with hostcall.open_sandbox(settings={"interpreter": str(script)}) as sandbox:
        assert sandbox.exec(str(script)).stdout.decode() == f"{tmp_path / 'env'} venv\n"


@pytest.mark.parametrize("share", ["link", "link/env", "link/data", "real", "real/env/lib"])
def test_a_share_may_overlap_the_interpreter(home, share):
    make_venv(home / "real/env")
    plant(home, "real/data/table")
    (home / "link").symlink_to(home / "real")
    code = f"{SHOW}\nimport os; print(os.path.isdir({str(home / share)!r}))"
    found = printed(code, str(home / "link/env/bin/python"), settings={"share": str(home / share)})
    assert found == f"{home / 'link/env'} venv\nTrue\n"


def test_a_session_and_the_prompt_have_the_venvs_packages(home):
    python = make_venv(home)
    assert "polars" in hostcall.prompt(interpreter=python)
    with hostcall.Session(interpreter=python, setup="import polars") as session:
        assert session.run("print(polars.origin)").check().stdout == "venv\n"
        assert "polars" in session.prompt()


def test_the_command_shows_the_interpreter(home):
    command = [BUILD / "hostcall", "run", "--interpreter", make_venv(home), "-"]
    ran = subprocess.run(command, input=SHOW, capture_output=True, text=True, timeout=PATIENCE)
    assert (ran.returncode, ran.stdout) == (0, f"{home} venv\n")


@pytest.mark.skipif(os.getuid() != 0, reason="only root's guest is another user")
def test_a_root_that_may_not_mount_shows_it_to_a_guest_that_is_not_root(home):
    python = make_venv(home)
    [private] = plant(home, f"lib/{VERSION}/private")
    os.chmod(private, 0o660)
    command = ["setpriv", "--bounding-set", "-sys_admin", BUILD / "hostcall", "run"]
    code = f"{SHOW}\nimport os; print(os.access({private!r}, os.R_OK))"
    ran = subprocess.run(
        [*command, "--interpreter", python, "-"], input=code, capture_output=True, text=True
    )
    assert (ran.stdout, ran.stderr) == (f"{home} venv\nFalse\n", "")


def test_a_directory_is_no_interpreter_and_is_not_shown(home):
    secrets = plant(home, ".env")
    assert printed(visible(secrets), None, settings={"interpreter": str(home)}) == "[]\n"


def test_an_open_sandbox_names_the_setting_that_it_lacks(home, sandbox):
    result = hostcall.run("1", sandbox=sandbox, interpreter=make_venv(home))
    assert "setting interpreter=PATH" in result.for_model()
    with pytest.raises(InvalidError, match="open already"):
        hostcall.run("1", sandbox=sandbox, settings={"memory": "1g"})


@pytest.mark.parametrize("given", [".venv/bin/python", "./.venv/bin/../bin/python"])
def test_a_relative_path_is_taken_from_the_working_directory(home, given, monkeypatch):
    make_venv(home / ".venv")
    monkeypatch.chdir(home)
    expected = f"{home}/.venv venv\n"
    assert printed(SHOW, given) == printed(SHOW, Path(given)) == expected
    command = [BUILD / "hostcall", "run", "--interpreter", given, "-"]
    ran = subprocess.run(command, input=SHOW, capture_output=True, text=True, timeout=PATIENCE)
    assert (ran.returncode, ran.stdout) == (0, expected)

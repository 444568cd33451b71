import shutil

import pytest

pytest.register_assert_rewrite("building")

from building import build, run  # noqa: E402
from harness import ROOT  # noqa: E402


@pytest.fixture(scope="session", autouse=True)
def environment(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CMAKE_GENERATOR", "Ninja")
        for name in ("CMAKE_BUILD_TYPE", "CFLAGS", "CC", "LD_LIBRARY_PATH", "PYTHONPATH"):
            patch.delenv(name, raising=False)
        if shutil.which("ccache"):
            # With relative paths, copies of the source share their objects.
            patch.setenv("CMAKE_C_COMPILER_LAUNCHER", "ccache")
            patch.setenv("CCACHE_BASEDIR", str(tmp_path_factory.getbasetemp()))
            patch.setenv("CCACHE_NOHASHDIR", "1")
        yield


@pytest.fixture(scope="session")
def repository(tmp_path_factory):
    """A git repository whose one commit is the working tree, uncommitted changes included."""
    folder = tmp_path_factory.mktemp("repository")
    listed = run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT)
    for name in listed.split("\0"):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    author = ["-c", "user.name=test", "-c", "user.email=test@localhost"]
    for words in (["init", "-b", "main"], ["add", "--all"], [*author, "commit", "-m", "Test"]):
        run("git", *words, cwd=folder, GIT_CONFIG_GLOBAL="/dev/null")
    return folder


@pytest.fixture
def source(repository, tmp_path):
    run("git", "clone", repository, tmp_path / "source")
    return tmp_path / "source"


@pytest.fixture(scope="session")
def products(repository, tmp_path_factory):
    """What a plain build with gcc leaves once its source is gone and its prefix has moved."""
    folder = tmp_path_factory.mktemp("products")
    run("git", "clone", repository, folder / "source")
    built = build(folder / "source", CC="gcc")
    run("cmake", "--install", built, "--prefix", folder / "first")
    run("cpack", cwd=built)
    for path in (*built.glob("*.deb"), built / "compile_commands.json"):
        shutil.move(path, folder)
    (folder / "first").rename(folder / "moved prefix")
    shutil.rmtree(folder / "source")
    return folder


@pytest.fixture(scope="session")
def prefix(products):
    return products / "moved prefix"


@pytest.fixture(scope="session")
def libdir(prefix):
    return next(prefix.rglob("libhostcall.so")).parent

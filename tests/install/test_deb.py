"""The Debian package, unpacked under a root of its own."""

import gzip

import pytest
from building import assert_command_works, assert_host_works, build_consumer, run
from harness import ROOT


@pytest.fixture(scope="module")
def deb(products):
    (package,) = products.glob("hostcall_*.deb")
    return package


@pytest.fixture(scope="module")
def usr(deb, tmp_path_factory):
    root = tmp_path_factory.mktemp("root")
    run("dpkg-deb", "--extract", deb, root)
    return root / "usr"


def test_its_command_and_libraries_serve_a_call(usr, tmp_path):
    assert_command_works(usr / "bin/hostcall", tmp_path)
    finding = "find_package(hostcall REQUIRED)"
    built = build_consumer(tmp_path, finding, f"-DCMAKE_PREFIX_PATH={usr}")
    assert_host_works(built / "shared", shared=True)
    assert_host_works(built / "static", shared=False)


def test_it_depends_on_what_it_links_loads_and_starts(deb):
    depends = run("dpkg-deb", "--field", deb, "Depends").strip()
    linked = ("libc6", "libuv1", "libsodium", "libpcre2-8", "libseccomp2", "libstemmer0d")
    linked += ("libhttp-parser",)
    for name in ("bubblewrap", "libcurl4", "libmicrohttpd12", *linked):
        assert f" {name}" in f" {depends}"
    # Fails unless each is a real package, installed here at a version that fits.
    run("dpkg-checkbuilddeps", "-I", "-d", depends, "/dev/null")


def test_it_has_its_licence_and_a_compressed_manual_page(usr):
    assert (usr / "share/doc/hostcall/copyright").read_text() == (ROOT / "LICENSE").read_text()
    (page,) = (usr / "share/man/man1").iterdir()
    assert page.name == "hostcall.1.gz"
    assert gzip.decompress(page.read_bytes()).startswith(b".TH HOSTCALL 1")


def test_its_files_are_roots_and_readable_by_all(deb):
    rows = [line.split() for line in run("dpkg-deb", "--contents", deb).splitlines()]
    assert {row[1] for row in rows} == {"root/root"}
    assert {row[0] for row in rows} == {"drwxr-xr-x", "-rwxr-xr-x", "-rw-r--r--", "lrwxrwxrwx"}


def test_no_file_names_the_folder_that_it_was_built_in(usr, products):
    files = [path for path in usr.rglob("*") if path.is_file()]
    assert files and [path for path in files if products.name.encode() in path.read_bytes()] == []

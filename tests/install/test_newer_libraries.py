"""One build with clang, against conda-forge's libuv, msgpack-c, libsodium and cmocka."""

import pytest
from building import assert_command_works, assert_host_works, build, given_folder, run

# Those that lean most on these libraries.
UNIT_TESTS = "attachment|command_tool|exchange|ledger_schedule|outputs|process|request|value"


@pytest.mark.full
def test_clang_and_newer_libraries_build_without_warnings_and_work(source, tmp_path):
    libraries = given_folder("HOSTCALL_NEWER_LIBRARIES") / "lib"
    # Unoptimised for speed: clang's warnings do not depend on it.
    flags = ["-DHOSTCALL_TESTS=ON", "-DCMAKE_BUILD_TYPE=Debug"]
    built = build(source, *flags, CC="clang", PKG_CONFIG_PATH=libraries / "pkgconfig")

    loaded = run("ldd", built / "libhostcall.so", built / "tests/test_value")
    for name in ("libuv", "libmsgpack-c", "libsodium", "libcmocka"):
        assert f"=> {libraries}/{name}.so" in loaded
    tested = run("ctest", "--output-on-failure", "-R", f"^test_({UNIT_TESTS})$", cwd=built)
    assert f"0 tests failed out of {UNIT_TESTS.count('|') + 1}" in tested
    assert_host_works(built / "examples/host", shared=True)
    assert_command_works(built / "hostcall", tmp_path)

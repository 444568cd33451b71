"""The headers keep the recorded ABI, and the check tells a break from an addition."""

import re
import shutil

import abi
import pytest

LAST_MEMBER = r"(?=\} hc_sandbox_ops;)"
APPEND_MEMBER = ("backend.h", LAST_MEMBER, "void (*later)(void *self);\n")
SWAP_MEMBERS = ("backend.h", r"(void \(\*dispose\).*?;)(.*?)(void \(\*release\).*?;)", r"\3\2\1")

# What the report must name, and the edits.
BREAKS = {
    "removed function": ("hc_now_ms", [("base.h", r"HC_API int64_t hc_now_ms\(void\);", "")]),
    "changed parameter": ("hc_within", [("base.h", "double seconds", "float seconds")]),
    "added parameter": ("hc_now_ms", [("base.h", r"hc_now_ms\(void", "hc_now_ms(int clock")]),
    "changed callback": ("hc_release_fn", [("base.h", r"_fn\)\(void \*user", r"\g<0>, int why")]),
    "reordered enum": ("HC_DENY", [("policy.h", "HC_DENY, HC_ALLOW,", "HC_ALLOW, HC_DENY,")]),
    "inserted enumerator": ("HC_ERR_LIMIT", [("base.h", "HC_ERR_LIMIT,", r"HC_ERR_NEW, \g<0>")]),
    "changed flag": ("HC_GC_DRY_RUN", [("gc.h", "HC_GC_DRY_RUN = 1", "HC_GC_DRY_RUN = 2")]),
    "reordered members": ("hc_sandbox_ops", [SWAP_MEMBERS]),
    "reordered and appended members": ("hc_sandbox_ops", [SWAP_MEMBERS, APPEND_MEMBER]),
    "inserted member": ("hc_exec", [("backend.h", "int exit_code;", r"long early; \g<0>")]),
    "grown struct of the caller's": ("hc_key", [("router.h", r"(?=\} hc_key;)", "long later;")]),
}


def edited_headers(folder, edits):
    include = shutil.copytree(abi.INCLUDE, folder / "include")
    for name, pattern, replacement in edits:
        header = include / "hostcall" / name
        text, count = re.subn(pattern, replacement, header.read_text(), count=1, flags=re.DOTALL)
        assert count == 1, pattern
        header.write_text(text)
    return include


def test_the_headers_keep_the_recorded_abi():
    assert abi.breaks() == ""


def test_a_record_is_the_same_from_any_checkout(tmp_path):
    record = abi.describe(edited_headers(tmp_path, []))
    assert record == abi.describe(abi.INCLUDE)
    assert not re.search(r"='[^']*/", record)


@pytest.mark.parametrize("change", BREAKS)
def test_a_break_is_reported(tmp_path, change):
    named, edits = BREAKS[change]
    assert named in abi.breaks(edited_headers(tmp_path, edits))


def test_additions_are_no_break(tmp_path):
    edits = [
        APPEND_MEMBER,
        *(("backend.h", rf"(?=\}} {name};)", "long last;") for name in abi.GROWABLE),
        ("base.h", r"(?=\} hc_status;)", "HC_ERR_LATER"),
        ("gc.h", "HC_GC_DRY_RUN = 1", r"\g<0>, HC_GC_LATER = 1024"),
        ("base.h", "(?=HC_API int64_t hc_now_ms)", "HC_API int hc_later(void);\n"),
    ]
    assert abi.breaks(edited_headers(tmp_path, edits)) == ""

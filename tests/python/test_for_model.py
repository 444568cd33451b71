"""The text and images that any host can give the model that wrote a program."""

import hostcall

PNG = b"\x89PNG\r\n\x1a\n"
SHOW = """
from host_tools_calls import call_and_wait
def show(data):
    call_and_wait("image", {"data": data}, control=True)
"""


def refuse(reason: str) -> None:
    raise hostcall.ToolError(reason)


def test_the_text_has_each_part_and_says_an_error_once():
    with hostcall.Session(tools=[refuse]) as session:
        first = session.run("import sys; print('out\\0put'); sys.stderr.write('err'); 6 * 7")
        failing = session.run(
            "import host_tools\n"
            "for _ in range(2):\n"
            "    try: host_tools.refuse(reason='caught')\n"
            "    except Exception: pass\n"
            "host_tools.refuse(reason='un' + 'handled')"
        ).for_model()
        long = session.run("print('a' + 'x' * 100_000 + 'z', end='')").for_model()
    assert first.for_model() == "out\ufffdput\n[stderr]\nerr\n[value]\n42\n[hostcall] exit code 0\n"
    assert failing.endswith("exit code 1\n3 of 3 tool calls failed:\n- refuse (failed): caught\n")
    assert failing.count("unhandled") == 1
    half = "x" * 8191
    assert long.startswith(f"a{half}\n[83618 bytes left out; print less]\n{half}z\n[hostcall]")


def test_images_outlast_a_failure_and_are_checked_and_bounded():
    with hostcall.Session(setup=SHOW) as session:
        failed = session.run(f"show({PNG!r}); show(b'<svg/>'); show('text'); 1 / 0")
        many = session.run(f"for n in range(40): show({PNG!r} + bytes([n]))")
    assert failed.images == (hostcall.Image("image/png", PNG),) and failed.calls.total == 0
    assert failed.notes == ("an image was left out: it is not PNG, JPEG, GIF or WebP",)
    assert failed.for_model().endswith("[image: image/png, 8 bytes]\n")
    assert [image.data[-1] for image in many.images] == list(range(32))
    assert "may show 32 images" in many.for_model()


def test_a_file_is_shown_in_memory_and_only_named_once_it_has_landed(tmp_path):
    code = "open('a.txt', 'w').write('hello'); pass"
    assert hostcall.run(code, outputs=["a.txt"]).for_model().endswith("[file a.txt]\nhello\n")
    landed = hostcall.run(code, outputs=["a.txt"], output_sink=tmp_path).for_model()
    assert "[file a.txt]\n" in landed and str(tmp_path) not in landed

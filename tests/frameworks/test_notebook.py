"""A result in a real Jupyter kernel."""

import base64
from html.parser import HTMLParser

import pytest

pytest.importorskip("ipykernel")

from jupyter_client.manager import start_new_kernel

PATIENCE = 120
MARKUP = "</pre><script>alert(1)</script><img src=x> &amp;"
PNG = base64.b64encode(b"\x89PNG\r\n\x1a\n" + bytes(40)).decode()


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.images, self.text = set(), [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        if tag == "img":
            self.images.append(dict(attributes)["src"])

    def handle_data(self, data):
        self.text += data


@pytest.fixture(scope="module")
def cell(tmp_path_factory):
    """Runs a cell, and gives the forms of its value."""
    with pytest.MonkeyPatch.context() as patch:
        for variable in ("IPYTHONDIR", "JUPYTER_DATA_DIR"):
            patch.setenv(variable, str(tmp_path_factory.mktemp("jupyter")))
        manager, client = start_new_kernel(startup_timeout=PATIENCE)

    def run(source):
        messages = []
        reply = client.execute_interactive(source, timeout=PATIENCE, output_hook=messages.append)
        assert reply["content"]["status"] == "ok", reply["content"]
        assert not [m for m in messages if m["msg_type"] in ("error", "stream")]
        return next((m["content"]["data"] for m in messages if "data" in m["content"]), None)

    try:
        run("import hostcall\nasync def double(n: int) -> int: return 2 * n")
        yield run
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)


@pytest.mark.parametrize("run", ["hostcall.run", "await hostcall.arun"])
def test_output_value_and_calls_are_shown(cell, run):
    code = (
        "import host_tools\ntry: host_tools.double(n='x')\n"
        "except Exception: print('hello')\nhost_tools.double(n=21)"
    )
    shown = cell(f"{run}({code!r}, tools=[double])")
    assert Page(shown["text/html"]).text == (
        "✓ exited with 0 · 2 calls (1 refused)stdouthello\nvalue42"
        "calls✗ double(n='x'): invalid_arguments\n✓ double(n=21)"
    )
    assert shown["text/plain"] == (
        "<Result exited with 0, 2 calls (1 refused), stdout='hello\\n', value='42'>"
    )


def test_a_late_refusal_is_listed_among_many_calls(cell):
    code = "from host_tools import double\nfor n in [*range(50), '<b>']: double(n=n)"
    text = Page(cell(f"hostcall.run({code!r}, tools=[double])")["text/html"]).text
    assert text.endswith("✓ double(n=19)\n✗ double(n='<b>'): invalid_arguments\nand 30 more")


def test_images_are_shown_together_and_alone(cell):
    code = f"import base64\nclass A:\n def _repr_png_(self): return base64.b64decode({PNG!r})\nA()"
    shown = cell(f"result = hostcall.run({code!r}); result")
    assert Page(shown["text/html"]).images == [f"data:image/png;base64,{PNG}"]
    assert cell("result.images[0]")["image/png"] == PNG


def test_the_guests_text_stays_text(cell):
    code = f"""
import sys
print({MARKUP!r}, "\\x1b[2J\\u202e"); print({MARKUP!r}, file=sys.stderr)
open("<i>.txt", "w").close()
class A:
    def __repr__(self): return {MARKUP!r}
A()
"""
    shown = cell(f"hostcall.run({code!r}, outputs=['*.txt'])")
    page = Page(shown["text/html"])
    assert page.tags == {"div", "p", "b", "small", "pre"}
    assert page.text.count(MARKUP) == 3
    assert "\\x1b[2J\\u202e" in page.text and "<i>.txt" in page.text
    assert shown["text/plain"].isprintable()


def test_long_output_keeps_its_ends(cell):
    code = "print('first', 'x' * 500_000, 'last'); raise ValueError('why')"
    shown = cell(f"hostcall.run({code!r})")
    assert len(shown["text/html"]) < 12_000 and len(shown["text/plain"]) < 600
    for form in (Page(shown["text/html"]).text, shown["text/plain"]):
        assert all(part in form for part in ("exited with 1", "first", "last", "ValueError: why"))

"""What a Python program shows with Matplotlib or Pillow reaches the host as an image."""

import io

import hostcall
import pytest
from harness import PATIENCE
from PIL import Image


def opened(result):
    assert result.check().stderr == ""
    return [Image.open(io.BytesIO(image.data)) for image in result.images]


def test_a_picture_is_shown_by_its_method_and_as_the_value(sandbox):
    code = """
        from PIL import Image
        Image.new("RGB", (3, 2), "red").show()
        return Image.new("CMYK", (5, 4))
    """
    first, second = opened(hostcall.run(code, sandbox=sandbox, timeout=PATIENCE))
    assert (first.size, first.getpixel((0, 0)), second.size) == ((3, 2), (255, 0, 0), (5, 4))


def test_an_image_that_cannot_be_made_does_not_fail_the_program(sandbox):
    code = "class A:\n def _repr_png_(self): raise OSError('why')\nA()"
    result = hostcall.run(code, sandbox=sandbox, timeout=PATIENCE).check()
    assert (result.images, result.stderr) == ((), "an image was not shown: OSError: why\n")


@pytest.mark.full
def test_each_figure_is_shown_once(sandbox):
    setup = "import matplotlib.pyplot as plt"
    with hostcall.Session(setup=setup, sandbox=sandbox, timeout=PATIENCE) as session:
        for code, count in [
            ("plt.plot([1, 2]); plt.figure(); plt.plot([2, 1]); plt.show()", 2),
            ("plt.show()", 0),
            ("plt.subplots(1, 2)", 1),
            ("plt.plot([1, 2])", 1),
            ("plt.figure().gca().figure.show()", 1),
            ("_ = plt.plot([1, 2])", 0),
        ]:
            assert len(opened(session.run(code))) == count, code


def test_a_figure_can_be_saved_after_it_was_shown(sandbox):
    code = """
        import matplotlib.pyplot as plt
        from PIL import Image
        plt.figure(figsize=(1, 1), facecolor="red").add_artist(plt.Line2D([0, 1], [0.5, 0.5]))
        plt.show()
        plt.savefig("chart.png")
        Image.open("chart.png").getpixel((0, 0))
    """
    result = hostcall.run(code, sandbox=sandbox, timeout=PATIENCE)
    assert [image.format for image in opened(result)] == ["PNG"]
    assert result.value == [255, 0, 0, 255]

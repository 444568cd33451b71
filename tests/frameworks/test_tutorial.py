"""The tutorial's own code does what the page says."""

import json

import pytest
from pages import blocks, page, run_script, section

pytest.importorskip("langchain")
Image = pytest.importorskip("PIL.Image")

TUTORIAL = page("tutorial.md")
BLUE, ORANGE = (31, 119, 180), (255, 127, 14)

TRANSCRIPT = """
import json
told = [message.text for message in messages if message.type == "tool"]
Path("told.json").write_text(json.dumps(told))
"""

MISUSE = """
for sql in ["DELETE FROM sales", "ATTACH 'other.db' AS other", "VACUUM INTO 'copy.db'"]:
    result = hostcall.run(f"import host_tools; host_tools.query(sql={sql!r})", tools=[query])
    print(result.calls.failed, "authoriz" in result.stderr)
print(len(query("SELECT * FROM sales")))
"""


def test_the_agent_mends_its_sql_keeps_its_variables_and_draws_a_chart(tmp_path):
    printed = run_script(tmp_path, blocks(TUTORIAL, "python") + TRANSCRIPT)
    assert printed == blocks(TUTORIAL, "text")

    told = json.loads((tmp_path / "told.json").read_text())
    assert len(told) == 4 and "no such column: price" in told[0]
    with Image.open(tmp_path / "chart.png") as chart:
        colours = {colour: count for count, colour in chart.convert("RGB").getcolors(1 << 20)}
    # The bars' areas are as the sales of cake to those of tea.
    assert colours[BLUE] / colours[ORANGE] == pytest.approx(440 / 310, rel=0.05)


def test_the_tool_only_reads(tmp_path):
    code = "".join(blocks(section(TUTORIAL, step), "python") for step in ("2.", "3."))
    assert run_script(tmp_path, code + MISUSE) == "1 True\n" * 3 + "6\n"
    assert [path.name for path in tmp_path.glob("*.db")] == ["shop.db"]

"""The recipes' own code does what the page says."""

import json
import re

import pytest
from pages import blocks, page, run_script, section

pytest.importorskip("langchain")

import hostcall

RECIPES = page("recipes.md")

CLIENT = """
import asyncio, json, httpx

async def main():
    client = httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://localhost")
    async with app.router.lifespan_context(app), client:
        for token, code in json.loads(input()):
            headers = {"Authorization": f"Bearer {token}"}
            reply = await client.post("/run", json={"code": code}, headers=headers)
            print(reply.status_code, *str(reply.json()).split())

asyncio.run(main())
"""


def stock(item: str) -> int:
    return {"tea": 3}[item]


@hostcall.tool(approve=True)
def refund() -> None:
    pass


TROUBLES = {
    "No module named": ("import langchain", {}),
    "the sandbox has no interpreter": ("1", {"interpreter": "python0"}),
    "No such file or directory": (f"open({__file__!r})", {}),
    "is not defined": ("sales", {}),
    "the cause is for the host to read": ("host_tools.stock(item='cake')", {}),
    "bad arguments for tool": ("host_tools.stock(item=[])", {}),
    "there is nobody to ask": ("host_tools.refund()", {}),
    "did not end within the timeout": ("import time; time.sleep(60)", {"timeout": 0.5}),
    "this run has made its": (
        "while True: host_tools.stock(item='tea')",
        {"limits": hostcall.Limits(calls=2)},
    ),
    "held more than its setting": (
        "import time; held = b'x' * (200 << 20); time.sleep(60)",
        {"settings": {"memory": "100m"}},
    ),
}


def test_the_guest_gets_the_hosts_packages(tmp_path):
    recipe = section(RECIPES, "Packages")
    assert run_script(tmp_path, blocks(recipe, "python")) == blocks(recipe, "text")


def test_only_the_approved_refund_is_made(tmp_path):
    recipe = section(RECIPES, "Ask before")
    shown, typed = blocks(recipe, "console"), re.compile(r"(?<=\? )\w+\n")
    printed = run_script(tmp_path, blocks(recipe, "python"), "".join(typed.findall(shown)))
    assert printed == typed.sub("", shown)


def test_each_user_of_the_service_has_their_own_variables_files_and_orders(tmp_path):
    recipe = section(RECIPES, "A web service")
    [curled] = re.findall(r"--json '(.*)'", blocks(recipe, "sh"))
    total = json.loads(curled)["code"]
    look = "import os; print('mine' in globals(), os.path.exists('/tmp/mine'))"
    exchanges = [
        ("token-1", total, r"200 .*\b290\b"),
        ("token-2", total, r"200 .*\b7\b"),
        ("token-1", "mine = open('/tmp/mine', 'w')", "200"),
        ("token-2", look, "200 .*False False"),
        ("token-1", look, "200 .*True True"),
        ("token-3", total, "401"),
    ]
    requests = json.dumps([exchange[:2] for exchange in exchanges])
    replies = run_script(tmp_path, blocks(recipe, "python") + CLIENT, requests).splitlines()
    for reply, (*_, expected) in zip(replies, exchanges, strict=True):
        assert re.match(expected, reply), reply


@pytest.mark.parametrize("said", re.findall(r"^\| `(.*?)`", section(RECIPES, "Trouble"), re.M))
def test_troubleshooting_quotes_real_messages(said):
    code, options = TROUBLES[said]
    result = hostcall.run(f"import host_tools\n{code}", tools=[stock, refund], **options)
    assert said in result.for_model()

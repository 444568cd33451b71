"""What a prompt says beyond the tools' signatures."""

import hostcall


def ping() -> str:
    return "pong"


@hostcall.tool(concurrent=True, max_calls=3)
def fetch() -> str:
    return "page"


def packages_in(prompt):
    lines = [line for line in prompt.splitlines() if line.startswith("Installed ")]
    return {name for line in lines for name in line.split(": ")[1].rstrip(".").split(", ")}


def test_a_prompt_states_the_limits_of_the_run_and_of_each_tool():
    limits = hostcall.Limits(calls=437, parallel=5, response_bytes=3 << 20)
    prompt = hostcall.prompt(tools=[ping, fetch], timeout=91, limits=limits, language="sh")
    assert "91 s, 437 tool calls (5 at once)" in prompt and "3 MiB of responses" in prompt
    assert "These run one call at a time: ping\n" in prompt
    assert "Most calls per program: fetch (3)\n" in prompt
    assert "starts afresh" in prompt and "awk" in packages_in(prompt)


def test_a_guest_that_cannot_answer_is_said_to_have_no_package():
    prompt = hostcall.prompt(tools=[ping], interpreter="/absent/python")
    assert "ping(" in prompt and "Installed" not in prompt


def test_a_session_names_the_packages_that_its_programs_find_and_looks_once():
    with hostcall.Session(env={"PYTHONPATH": "/tmp/site"}, language="sh", timeout=17) as session:
        install = "mkdir -p /tmp/site/plotly; echo 'raise SystemExit(1)' > /tmp/site/polars.py"
        assert session.run(install).exit_code == 0
        prompt = session.prompt("python")
        assert "polars" in packages_in(prompt) and "17 s" in prompt
        assert "Variables, imports and files last" in prompt
        specs = f"[importlib.util.find_spec(name).origin for name in {packages_in(prompt)}]"
        assert session.run(f"import importlib.util\nall({specs})", language="python").value is True
        assert session.run("rm -r /tmp/site").exit_code == 0
        assert session.prompt("python") == prompt
        assert "variables do not" in session.prompt()


def test_node_packages_are_found_where_a_program_would_find_them():
    with hostcall.Session(env={"NODE_PATH": "/tmp/site"}, language="sh") as session:
        assert session.run("mkdir /tmp/site; : > /tmp/site/luxon.js").exit_code == 0
        assert "luxon" in packages_in(session.prompt("javascript"))


def test_the_example_gives_a_union_a_value_of_its_first_type():
    def page(number: int | None):
        return number

    with hostcall.Registry([page]) as registry:
        assert "host_tools.page(number=1)" in registry.prompt("python")

"""In a session, a shim names the running execution and claims no number below the monitor's."""

import pytest

PROGRAMS = {
    "python": """
import os, host_tools
os.environ["HOSTCALL_SESSION"] = os.path.abspath("running")
open("running", "w").close()
try:
    host_tools.echo(n=1)
except host_tools.HostToolError as error:
    print(error.code)
with open("running", "w") as file:
    file.write("token 700\\n")
try:
    host_tools.echo(n=2)
except host_tools.HostToolError:
    pass
print(min(os.listdir("../host_tools/host_tool_calls")))
""",
    "sh": """
export HOSTCALL_SESSION="$PWD/running"
: >running
host_tools echo '{"n": 1}' 2>&1 | cut -d: -f2
echo token 700 >running
host_tools echo '{"n": 2}' >/dev/null 2>&1
ls ../host_tools/host_tool_calls | head -n 1
""",
}


@pytest.mark.parametrize("language", PROGRAMS)
def test_no_call_leaves_between_executions_and_claims_start_at_the_lowest(host, language):
    output = host.output(PROGRAMS[language].encode(), "--lang", language)
    assert output.split() == ["unavailable", "0700.claim"]

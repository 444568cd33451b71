"""The suite calls tools by fixed names, and `hostcall serve` has only its own two. So each call
becomes one of `execute_code`, with a program that does what the suite expects of that tool."""

import json
import sys
from pathlib import Path

FORM_SERVER = str(Path(__file__).with_name("form_server.py"))
TOOLS_FILE = {
    "tools": {"guarded": {"command": ["cat"], "approve": True}},
    "mcpServers": {"forms": {"command": sys.executable, "args": ["-IS", FORM_SERVER]}},
}

PIXEL = (
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgAAAAAgABSK+kcQAAAABJRU5ErkJggg=="
)
FILES = f"""
import base64, pathlib
pathlib.Path("image").write_bytes(base64.b64decode("{PIXEL}"))
pathlib.Path("binary").write_bytes(bytes(range(256)))
"""
ASK = "import host_tools; host_tools.guarded()"

PROGRAMS = {
    "test_simple_text": {"code": "print('This is a simple text response for testing.')"},
    "test_image_content": {"code": FILES, "outputs": ["image"]},
    "test_embedded_resource": {"code": FILES, "outputs": ["binary"]},
    "test_multiple_content_types": {"code": FILES, "outputs": ["image", "binary"]},
    "test_error_handling": {"code": "raise RuntimeError('on purpose')"},
    "test_tool_with_progress": {"code": "import time; time.sleep(5)"},
    "test_logging_tool": {"code": "import sys; print('a log line', file=sys.stderr)"},
    "test_elicitation": {"code": ASK},
    "test_elicitation_sep1034_defaults": {"code": "import host_tools; host_tools.forms.defaults()"},
    "test_elicitation_sep1330_enums": {"code": "import host_tools; host_tools.forms.enums()"},
    "test_streaming_elicitation": {"code": ASK},
    "test_input_required_result_elicitation": {"code": ASK},
    "test_input_required_result_request_state": {"code": ASK},
    "test_input_required_result_tampered_state": {"code": ASK},
    "test_input_required_result_multi_round": {"code": f"{ASK}; {ASK}"},
}


def translate(body):
    """Returns the body to send, and the name of the tool that it replaced, if any."""
    try:
        message = json.loads(body)
        name = message["params"]["name"]
        message["params"].update(name="execute_code", arguments=PROGRAMS[name])
    except (ValueError, LookupError, TypeError):
        return body, None
    return json.dumps(message).encode(), name

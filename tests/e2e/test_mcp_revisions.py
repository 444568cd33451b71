"""What only some revisions of MCP have: batches, ping and initialize."""

import json

import pytest
from rpc_client import CAPABILITIES_KEY, LEGACY, MODERN, VERSION_KEY, Client, text_of
from test_mcp_client import add_server

BATCHING = "2025-03-26"


def message(method, number=None, **params):
    identity = {} if number is None else {"id": number}
    return {"jsonrpc": "2.0", **identity, "method": method, "params": params}


def execution(number, code):
    arguments = {"language": "sh", "code": code}
    return message("tools/call", number, name="execute_code", arguments=arguments)


def exchange(client, batch):
    client.write(json.dumps(batch).encode())
    responses = client.receive(lambda received: isinstance(received, list))
    by_id = {response.get("id"): response for response in responses}
    assert len(by_id) == len(responses)
    return by_id


def test_a_batch_gets_one_array_with_a_response_to_each_request(host):
    client = Client(host, era=BATCHING)
    client.write(json.dumps([message("notifications/initialized")]).encode())
    modern = {VERSION_KEY: MODERN, CAPABILITIES_KEY: {}}
    responses = exchange(
        client,
        [
            execution("run", "echo ran"),
            message("ping", "ping"),
            message("notifications/unknown"),
            [message("ping", "nested")],
            message("initialize", "again", protocolVersion=LEGACY),
            message("tools/list", "modern", _meta=modern),
            execution("cancelled", "sleep 900"),
            message("notifications/cancelled", requestId="cancelled"),
        ],
    )
    assert text_of(responses.pop("run")["result"]).startswith("ran\n")
    assert responses.pop("ping")["result"] == {}
    codes = {number: response["error"]["code"] for number, response in responses.items()}
    assert codes == {None: -32600, "again": -32600, "modern": -32600}
    assert len(exchange(client, [message("ping", n) for n in range(1000)])) == 1000
    client.write(json.dumps([message("ping", n) for n in range(1001)]).encode())
    assert "1,000" in client.response(None)["error"]["message"]
    client.close()
    assert not client.unclaimed


def test_a_later_revision_has_no_batches(host):
    client = Client(host, era=LEGACY)
    client.write(json.dumps([message("ping", 7)]).encode())
    assert BATCHING in client.response(None)["error"]["message"]
    client.close()
    assert not client.unclaimed


def test_the_modern_revision_has_no_ping_or_initialize(host):
    client = Client(host, era=MODERN)
    for method in ("ping", "initialize"):
        number = client.send(method, protocolVersion=LEGACY)
        assert client.response(number)["error"]["code"] == -32601
    client.close()


@pytest.mark.parametrize("era", [LEGACY, MODERN])
def test_a_cursor_that_the_server_never_gave_is_invalid(host, era):
    client = Client(host, era=era)
    for cursor in ("page-2", "", 2):
        assert client.response(client.send("tools/list", cursor=cursor))["error"]["code"] == -32602
    assert client.result(client.send("tools/list", cursor=None))["tools"]
    client.close()


def test_responses_and_requests_are_taken_from_a_servers_batches(host):
    add_server(host, "batching")
    assert host.output("print(host_tools.s.ask(method='ping')['value']['result'])") == "{}"

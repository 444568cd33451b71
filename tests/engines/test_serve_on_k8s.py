"""examples/kubernetes/serve.yaml runs as it is, but for the names of its two images."""

import json
import os
import re
import secrets
import shutil
import tarfile

import pytest
from harness import COMMAND, PATIENCE, ROOT, wait_for
from rows import PYTHON, client, require
from rpc_client import CAPABILITIES_KEY, MODERN, VERSION_KEY

pytestmark = pytest.mark.full

SERVER_IMAGE = "localhost/hostcall-test:server"
KUBECTL = ["kubectl", "-n", "hostcall"]


def load_server_image(folder):
    programs = {f"usr/bin/{name}": shutil.which(name) for name in ("sh", "cat")}
    programs["usr/bin/hostcall"] = COMMAND
    programs["usr/bin/kubectl"] = os.environ["HOSTCALL_KUBECTL_BINARY"]
    programs["bin/sh"] = programs["usr/bin/sh"]
    # hostcall loads this one when it needs it, so ldd does not list it.
    http = re.search(r"=> (\S+/libmicrohttpd\.so\.12)$", client("/sbin/ldconfig", "-p"), re.M)[1]
    linked = client("ldd", http, COMMAND, programs["bin/sh"], programs["usr/bin/kubectl"])
    libraries = {path[1:]: path for path in [http, *re.findall(r"\s(/\S+) \(0x", linked)]}
    with tarfile.open(folder / "server.tar", "w", dereference=True) as archive:
        for name, path in {**programs, **libraries}.items():
            archive.add(path, name)
    client("load-k8s-image", folder / "server.tar", SERVER_IMAGE)


def pods(namespace):
    return json.loads(client("kubectl", "-n", namespace, "get", "pods", "-o", "json"))["items"]


def execute(url, token, **arguments):
    meta = {VERSION_KEY: MODERN, CAPABILITIES_KEY: {}}
    params = {"name": "execute_code", "arguments": arguments, "_meta": meta}
    body = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
    headers = {
        "Host": "hostcall.hostcall.svc",
        "Authorization": f"Bearer {token}",
        "Accept": "application/json, text/event-stream",
        "Content-Type": "application/json",
        "MCP-Protocol-Version": MODERN,
        "Mcp-Method": "tools/call",
        "Mcp-Name": "execute_code",
    }
    curl = [
        "curl",
        "--silent",
        "--show-error",
        "--noproxy",
        "*",
        "--write-out",
        "HTTP %{http_code}",
    ]
    curl += [f"-H{name}: {value}" for name, value in headers.items()]
    return client(
        "nsenter", f"--net={os.environ['HOSTCALL_K8S_NETWORK']}", *curl, "-d", json.dumps(body), url
    )


def test_the_manifest_serves_tenants_and_leaves_no_sandbox(tmp_path):
    require("k8s")
    load_server_image(tmp_path)
    manifest = (ROOT / "examples/kubernetes/serve.yaml").read_text()
    manifest = manifest.replace("registry.example/hostcall:1", SERVER_IMAGE)
    (tmp_path / "serve.yaml").write_text(manifest.replace("python:3.12-slim", PYTHON))
    ada, bob = secrets.token_hex(32), secrets.token_hex(32)
    (tmp_path / "tokens").write_text(f"{ada} ada\n{bob} bob\n")

    client("kubectl", "apply", "-f", tmp_path / "serve.yaml")
    client(
        *KUBECTL, "create", "secret", "generic", "hostcall-tokens", f"--from-file={tmp_path}/tokens"
    )
    client(*KUBECTL, "rollout", "status", "deployment/hostcall", f"--timeout={PATIENCE}s")
    (server,) = pods("hostcall")
    (service,) = json.loads(client(*KUBECTL, "get", "services", "-o", "json"))["items"]
    assert service["spec"]["selector"].items() <= server["metadata"]["labels"].items()
    url = f"http://{server['status']['podIP']}:8080/mcp"

    assert execute(url, "0" * 64, code="1").endswith("HTTP 401")
    code = "import host_tools; n = host_tools.echo(n=6)['n'] * 7"
    answer = execute(url, ada, code=code, workspace="new")
    handle = re.search(r"workspace: (\w+)", answer)
    assert handle, answer
    assert "is 42" in execute(url, ada, code="print('is', n)", workspace=handle[1])
    assert "unknown workspace" in execute(url, bob, code="n", workspace=handle[1])
    assert pods("hostcall-sandboxes")

    client(*KUBECTL, "scale", "deployment/hostcall", "--replicas=0")
    wait_for(lambda: not pods("hostcall"))
    assert not pods("hostcall-sandboxes")

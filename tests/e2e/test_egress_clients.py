"""Real clients find the proxy by themselves, over HTTP and over HTTPS."""

import io
import json
import os
import subprocess
import tarfile
import zipfile

import pytest
from website import make_authority, website

pytestmark = pytest.mark.usefixtures("no_upstream_proxy")

# Each client has its own name for the authorities to trust.
TRUST = """
export SSL_CERT_FILE="$PWD/authority.pem"
export CURL_CA_BUNDLE="$SSL_CERT_FILE" REQUESTS_CA_BUNDLE="$SSL_CERT_FILE" PIP_CERT="$SSL_CERT_FILE"
export GIT_SSL_CAINFO="$SSL_CERT_FILE" NODE_EXTRA_CA_CERTS="$SSL_CERT_FILE"
export npm_config_cafile="$SSL_CERT_FILE"
"""


@pytest.fixture(params=["http", "https"])
def site(request, host):
    tls = make_authority(host.dir)
    with website(tls if request.param == "https" else None) as server:
        yield server


def shell(host, site, script, *flags):
    listed = ["--egress", "allowlist", "--allow-host", site.authority, "--in", "authority.pem"]
    result = host.run(f"{TRUST}url={site.url}\n{script}".encode(), "--lang", "sh", *listed, *flags)
    assert result["exit_code"] == 0, result["stderr"]
    assert [each["allowed"] for each in result["egress"]] == [True], result
    return result["stdout"].strip()


@pytest.mark.parametrize(
    "script",
    [
        "curl -fsS $url",
        "python3 -c \"import urllib.request as r; print(r.urlopen('$url').read().decode())\"",
        pytest.param(
            "python3 -c \"import requests; print(requests.get('$url').text)\"",
            marks=pytest.mark.full,
        ),
    ],
    ids=["curl", "urllib", "requests"],
)
def test_a_page_is_fetched(host, site, script):
    assert shell(host, site, script) == "page"


def test_git_clones(host, site):
    script = """
        git init -q repo && cd repo && echo cloned >file && git add file
        git -c user.name=test -c user.email=test@example.com commit -qm file
        git update-server-info
    """
    subprocess.run(["sh", "-ec", script], cwd=host.dir, check=True)
    stored = host.dir / "repo/.git"
    for path in filter(os.path.isfile, stored.rglob("*")):
        site.pages[f"/repo/{path.relative_to(stored)}"] = path.read_bytes()
    assert shell(host, site, "git clone -q $url/repo && cat repo/file") == "cloned"


@pytest.mark.full
def test_pip_installs(host, site):
    wheel = io.BytesIO()
    with zipfile.ZipFile(wheel, "w") as files:
        files.writestr("tiny.py", "print('installed')")
        files.writestr("tiny-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: tiny\nVersion: 1")
        files.writestr("tiny-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true")
        files.writestr("tiny-1.dist-info/RECORD", "")
    site.pages["/simple/tiny/"] = b'<a href="/tiny-1-py3-none-any.whl">tiny-1-py3-none-any.whl</a>'
    site.pages["/tiny-1-py3-none-any.whl"] = wheel.getvalue()
    script = "python3 -m pip install -q -i $url/simple --target lib tiny && python3 lib/tiny.py"
    assert shell(host, site, script) == "installed"


@pytest.mark.full
def test_npm_installs(host, site):
    package = {"name": "tiny", "version": "1.0.0"}
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w:gz") as files:
        for name, text in ("package.json", json.dumps(package)), ("index.js", "console.log(7)"):
            member = tarfile.TarInfo(f"package/{name}")
            member.size = len(text)
            files.addfile(member, io.BytesIO(text.encode()))
    versions = {"1.0.0": package | {"dist": {"tarball": f"{site.url}/tiny.tgz"}}}
    site.pages["/tiny"] = json.dumps({"name": "tiny", "versions": versions}).encode()
    site.pages["/tiny.tgz"] = archive.getvalue()
    script = "npm install --registry $url --no-audit --fetch-retries 0 -s tiny && node node_*/tiny"
    assert shell(host, site, script) == "7"


@pytest.mark.full
def test_the_fetch_of_a_newer_node_needs_no_setting(host, site):
    folder = os.environ.get("HOSTCALL_NEWER_NODE") or pytest.skip("HOSTCALL_NEWER_NODE is not set")
    node = os.path.realpath(f"{folder}/bin/node")
    script = f"""{node} -e "fetch('$url').then((reply) => reply.text()).then(console.log)" """
    assert shell(host, site, script, "--sandbox-opt", f"interpreter={node}") == "page"

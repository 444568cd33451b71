"""Pods, seen from the cluster's side too. Each test has a namespace of its own."""

import hashlib
import json
import secrets

import pytest
from harness import BUILD, wait_for
from rows import OPEN_EGRESS, PYTHON, UNDECLARED, attach_flags, client, pod, require

pytestmark = pytest.mark.full

WAIT = "host_tools.wait_for(tool='release')"


def options(**settings):
    """Flags for settings, of which any but a string is given as JSON."""
    flags = []
    for key, value in settings.items():
        text = value if isinstance(value, str) else json.dumps(value)
        flags += ["--sandbox-opt", f"{key.replace('_', '-')}={text}"]
    return flags


def made(image=PYTHON, **settings):
    return ["--sandbox", f"k8s:{image}", *OPEN_EGRESS, *options(**{"cpus": "0.1", **settings})]


@pytest.fixture(autouse=True)
def namespace(host):
    """It admits only pods that meet Kubernetes' strictest standard."""
    require("k8s")
    name = f"test-{secrets.token_hex(6)}"
    client("kubectl", "create", "namespace", name)
    client("kubectl", "label", "namespace", name, "pod-security.kubernetes.io/enforce=restricted")
    host.flags += options(namespace=name)
    yield name
    client("kubectl", "-n", name, "delete", "pods", "--all", "--wait=false")


def admit_any_pod(namespace):
    client("kubectl", "label", "namespace", namespace, "pod-security.kubernetes.io/enforce-")


def pods(namespace):
    return json.loads(client("kubectl", "-n", namespace, "get", "pods", "-o", "json"))["items"]


def start_waiting(host, *flags):
    before = len(host.calls())
    process = host.start(WAIT, "--json", *flags)
    wait_for(lambda: len(host.calls()) > before or process.poll() is not None)
    assert process.poll() is None, host.result(process)
    return process


def release(host, process):
    with open(host.dir / "calls", "a") as calls:
        calls.write("release\n")
    result = host.result(process)
    assert (result["status"], result["exit_status"]) == ("exited", 0), result


def refusal(host, *flags):
    result = host.run("host_tools.mark()", *flags)
    assert (result["status"], result["exit_status"], host.calls()) == ("error", 125, []), result
    return result["error"]["message"]


def test_settings_reach_the_pod_and_it_goes_with_the_run(host, namespace):
    toleration = {"key": "sandbox", "operator": "Exists"}
    flags = made(
        memory="300m",
        workspace="8m",
        cpus="0.5",
        user="1234",
        pod_spec={"nodeName": "node", "tolerations": [toleration]},
        container_spec={"imagePullPolicy": "Never", "resources": {"requests": {"cpu": "10m"}}},
    )
    process = start_waiting(host, *flags)
    (spec,) = (found["spec"] for found in pods(namespace))
    release(host, process)
    (container,) = spec["containers"]
    assert container["resources"] == {
        "limits": {"cpu": "500m", "memory": str(300 << 20)},
        "requests": {"cpu": "10m", "memory": str(300 << 20)},
    }
    assert container["imagePullPolicy"] == "Never" and toleration in spec["tolerations"]
    in_memory = {"medium": "Memory", "sizeLimit": str(8 << 20)}
    assert [volume["emptyDir"] for volume in spec["volumes"]] == [in_memory, in_memory]
    assert spec["securityContext"]["runAsUser"] == 1234
    assert not spec["automountServiceAccountToken"] and not spec["enableServiceLinks"]
    assert pods(namespace) == []


@pytest.mark.parametrize("work_root", ["/tmp", '/a "b", {c} $(HOME)'])
def test_the_work_root_can_be_any_directory(host, work_root):
    directory = host.output("import os; print(os.getcwd())", *made(), "--work-root", work_root)
    assert directory.startswith(work_root + "/")


def test_orphans_are_reaped(host):
    code = """
        import os, subprocess, time
        orphan = int(subprocess.check_output("sleep 1000 >/dev/null & echo $!", shell=True))
        os.kill(orphan, 9)
        while os.path.exists(f"/proc/{orphan}"):
            time.sleep(0.01)
        print("reaped")
    """
    assert host.output(code, *made()) == "reaped"


@pytest.mark.parametrize(
    "patch",
    [
        {"pod_spec": {"hostNetwork": True}},
        {"pod_spec": {"securityContext": None}},
        {"container_spec": {"securityContext": {"privileged": True}}},
    ],
)
def test_a_field_that_can_undo_the_hardening_voids_the_isolation(host, namespace, patch):
    result = host.run("pass", *made(**patch))
    assert (result["exit_status"], result["error"]["code"]) == (125, "isolation"), result
    (fields,) = patch.values()
    assert next(iter(fields)) in result["log"]
    assert pods(namespace) == []


def test_such_a_field_applies_once_the_operator_declares_the_isolation(host, namespace):
    flags = [*made(pod_spec={"hostname": "renamed"}), "--declare-isolation", "container"]
    assert host.output("import os; print(os.uname().nodename)", *flags) == "renamed"


def test_closed_egress_must_be_declared_and_cannot_be_on_the_nodes_network(host):
    sandbox = ["--sandbox", f"k8s:{PYTHON}"]
    assert "--declare-egress" in refusal(host, *sandbox)
    sandbox += ["--declare-egress", "closed", "--min-isolation", "none"]
    assert "hostNetwork" in refusal(host, *sandbox, *options(pod_spec={"hostNetwork": True}))


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (made("localhost:1/absent:1"), "cannot pull the image localhost:1/absent:1"),
        (made('a", "b'), 'cannot pull the image a", "b'),
        (made(""), "needs an image"),
        (made(runtime="absent"), 'RuntimeClass "absent" not found'),
        (made(context="absent"), "absent"),
        (made(memory="lots"), "is not a size"),
        (made(cpus="0"), "above 0"),
        (made(user="0"), "from 1"),
        (made(context=""), "be left out"),
        (made(pod_spec=[]), "a JSON object"),
        (made(colour="red"), 'no setting "colour"'),
        ([*made(pod_spec={"nodeNam": "x"}), *UNDECLARED], "nodeNam"),
        ([*made(container_spec={"command": ["no-sh"]}), *UNDECLARED], "needs sh and sleep"),
        (attach_flags("k8s", "absent"), "there is no pod absent"),
        (attach_flags("k8s", "--help"), "there is no pod --help"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_pod_that_cannot_be_had_is_explained_and_not_left(host, namespace, flags, words):
    assert words in refusal(host, *flags)
    assert pods(namespace) == []


def test_a_run_cancelled_while_its_pod_waits_for_a_node_leaves_no_pod(host, namespace):
    process = host.start("pass", "--json", *made(pod_spec={"nodeSelector": {"no": "such"}}))
    wait_for(lambda: pods(namespace) or process.poll() is not None)
    process.terminate()
    assert host.result(process)["status"] == "cancelled"
    assert pods(namespace) == []


@pytest.mark.parametrize("flags", [made(), attach_flags("k8s", "any")], ids=["made", "attached"])
def test_an_unreachable_cluster_and_a_missing_kubectl_are_named(host, flags):
    config = json.loads(client("kubectl", "config", "view", "-o", "json"))
    config["clusters"][0]["cluster"] = {"server": "http://127.0.0.1:1"}
    unreachable = options(kubeconfig=str(host.write("kubeconfig", json.dumps(config))))
    assert "127.0.0.1:1" in refusal(host, *flags, *unreachable)
    host.env["PATH"] = str(host.tmp)
    message = refusal(host, *flags)
    assert "kubectl" in message and "install" in message


def test_attaching_picks_the_container_and_leaves_the_pod_as_it_was(host, namespace):
    admit_any_pod(namespace)
    with pod(PYTHON, "-n", namespace) as name:
        flags = attach_flags("k8s", name)
        assert "no container other" in refusal(host, *flags, *options(container="other"))
        assert host.output("print(host_tools.mark())", *flags, *options(container=name)) == "mark"
        assert client("kubectl", "-n", namespace, "exec", name, "--", "ls", "-A", "/tmp") == ""


def test_a_pod_that_is_deleted_ends_the_run_with_that_cause(host, namespace):
    process = start_waiting(host, *made())
    client("kubectl", "-n", namespace, "delete", "pods", "--all")
    result = host.result(process)
    assert (result["exit_status"], result["error"]["code"]) == (125, "sandbox_gone"), result


def test_gc_removes_a_dead_hosts_pod_and_spares_a_live_ones(host, namespace):
    alive = start_waiting(host, *made())
    kept = [found["metadata"]["name"] for found in pods(namespace)]
    dead = start_waiting(host, *made())
    dead.kill()
    dead.wait()
    assert len(pods(namespace)) == 2
    done = host.invoke("gc", "--sandbox", "k8s", *options(namespace=namespace))
    assert done.returncode == 0, done
    assert [found["metadata"]["name"] for found in pods(namespace)] == kept
    release(host, alive)


def test_any_process_disposes_of_a_key_and_then_a_scope_by_labels(host, namespace):
    scope = f"tenant, = ü {namespace}"
    admit_any_pod(namespace)
    for thread, agent in ["1a", "1b", "1c", "2a"]:
        labels = ",".join(
            f"hostcall.{name}={hashlib.blake2b(text.encode(), digest_size=16).hexdigest()}"
            for name, text in {"scope": scope, "thread": thread, "agent": agent}.items()
        )
        unplaced = '--overrides={"spec": {"schedulerName": "none"}}'
        run = ["kubectl", "-n", namespace, "run", f"pod-{thread}{agent}", unplaced]
        client(*run, "--image", PYTHON, "--labels", labels)
    config = json.loads(client("kubectl", "config", "view", "--raw", "--flatten", "-o", "json"))
    config["contexts"][0]["context"]["namespace"] = namespace
    host.env["KUBECONFIG"] = str(host.write("kubeconfig", json.dumps(config)))
    driver = BUILD / "tests/dispose_host"
    assert host.invoke("dispose", "k8s", scope, "1", "a", program=driver).stdout == b"1\n"
    assert host.invoke("dispose", "k8s", scope, "1", program=driver).stdout == b"2\n"
    assert [found["metadata"]["name"] for found in pods(namespace)] == ["pod-2a"]

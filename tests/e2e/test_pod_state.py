"""What the cluster says of a pod may come from its guest. A script stands in for kubectl."""

import json

import pytest

MESSAGE = "one\n\x1b[2Jtwo"


@pytest.mark.parametrize(
    "state",
    [
        {"terminated": {"exitCode": 1, "reason": "Error", "message": MESSAGE}},
        {"waiting": {"reason": "CrashLoopBackOff", "message": MESSAGE}},
    ],
    ids=["ended", "restarting"],
)
def test_a_containers_message_reaches_the_error_without_control_characters(host, state):
    pod = {
        "spec": {"containers": [{"name": "guest"}]},
        "status": {"containerStatuses": [{"name": "guest", "state": state}]},
    }
    host.write("pod.json", json.dumps(pod))
    host.write("kubectl", '#!/bin/sh\ncase $* in *" get "*) cat pod.json ;; *) exit 1 ;; esac\n')
    (host.dir / "kubectl").chmod(0o755)
    host.env["PATH"] = f"{host.dir}:{host.env['PATH']}"
    result = host.run(
        "", "--sandbox=k8s-attach:worker", "--sandbox-opt=context=test",
        "--declare-isolation=container", "--declare-egress=closed",
    )  # fmt: skip
    message = result["error"]["message"]
    assert "[2Jtwo" in message and message.isprintable(), message

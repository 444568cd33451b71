"""A router ends the sandboxes that nobody uses."""

import time

import hostcall
import pytest


def test_an_idle_sandbox_is_replaced_by_an_empty_one():
    key, spec = hostcall.Key("tenant", "thread"), hostcall.Spec("lint")
    with hostcall.Router(min_isolation="container", idle_timeout=0.02) as router:
        router.add("bwrap")
        with router.acquire(key, spec) as held:
            held.exec(": >/tmp/mark")
            time.sleep(0.1)
            assert held.exec("test -e /tmp/mark").exit_code == 0
        for pause in (0.1, 1, 10):
            time.sleep(pause)
            with router.acquire(key, spec) as sandbox:
                if sandbox.exec("test -e /tmp/mark").exit_code:
                    return
    pytest.fail("the sandbox was kept")


@pytest.mark.parametrize("limit", [{"idle_timeout": 0}, {"max_sandboxes": -1}])
def test_limits_must_be_above_zero(limit):
    with pytest.raises(hostcall.errors.InvalidError, match="above zero"):
        hostcall.Router(**limit)

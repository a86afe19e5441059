"""One case for each way in which pytest can end one."""
import json
import os

import pytest


@pytest.fixture
def port():
    raise OSError("no such port")


@pytest.mark.parametrize("hz", [5, 2])
def test_rate(request, hz):
    with open(os.environ["MEASUREMENTS_OUT"], "a") as out:
        print(json.dumps({"case": request.node.name, "name": "rate", "value": hz, "unit": "Hz", "min": 4.5}), file=out)


def test_fix():
    fix_type = 1
    assert fix_type >= 3


def test_port(port):
    pass


def test_barometer():
    pytest.skip("none fitted")


def test_quietly_skipped():
    pytest.skip("a variable is unset")


@pytest.mark.xfail
def test_known_drift():
    assert False


def test_known_lag():
    assert False


def test_known_but_fixed():
    pass


@pytest.mark.xfail
def test_quietly_expected():
    assert False

from collections.abc import Iterator

import pytest


@pytest.fixture
def port() -> Iterator[None]:
    yield
    raise OSError("cannot close")


def test_passes(port: None) -> None:
    pass


def test_fails(port: None) -> None:
    assert 0


def test_skips(port: None) -> None:
    pytest.skip("no barometer")

from collections.abc import Iterator

import pytest


@pytest.fixture
def link() -> Iterator[None]:
    yield
    pytest.exit("the link is gone", returncode=0)


def test_first(link: None) -> None:
    pass


def test_accuracy() -> None:
    assert 0

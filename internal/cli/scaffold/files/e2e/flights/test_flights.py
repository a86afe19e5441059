import pytest

from tierloop import SUT, Flight, Link, Scenario, Span


@pytest.mark.traces_to("AC-3.5")
def test_survives_a_spoofed_blackout(flight: Flight) -> None:
    flight.blackout(at=10, seconds=15, spoof=True)
    flown = flight.fly(40)
    assert flown.error.percentile(95) < 50


@pytest.mark.parametrize("loss", [0.3])
def test_copes_with_a_lossy_link(flight: Flight, scenario: Scenario, loss: float) -> None:
    flight.bad_link(loss=loss)
    flown = flight.fly(30, demanding=True)
    scenario.measure("error_p95", flown.error.percentile(95), "m", max=20)


def test_reaches_the_waypoints(loop: Flight) -> None:
    track = loop.fly(60).track
    assert track[-1].autopilot.reached - track[0].autopilot.reached >= 4
    assert track.of("off_route_m").max() < 65  # any aircraft cuts corners


@pytest.mark.traces_to("AC-5.3")
def test_recovers_from_a_restart(flight: Flight, sut: SUT, link: Link, scenario: Scenario) -> None:
    flying = flight.start(45)
    scenario.sleep(10)
    sut.restart()
    since = Span(scenario.now(), flying.span.end)
    scenario.wait("a fix within 20 m", 30, lambda: link.fixes(since).where(lambda fix: fix.usable and fix.error_m < 20))
    flying.wait()

"""tierloop's pytest plugin, which makes each case a scenario. It needs Python 3.8 or later.

tierloop puts its own copy into the container, so a copy from "tierloop init" only serves editors.
Durations are seconds, and times are Unix seconds on the run's clock. Answers are as in tierloop's openapi.json.

PYTEST_DONT_REWRITE
"""

from __future__ import annotations

import base64
import faulthandler
import http.client
import json
import linecache
import math
import os
import resource
import select
import signal
import sys
import time
import traceback
from contextlib import contextmanager, suppress
from typing import Any, Callable, Dict, Generator, Iterable, Iterator, List, Mapping, NamedTuple, NoReturn, TypeVar
from urllib.parse import quote, urlsplit

import pytest

R = TypeVar("R", bound="Record")


class Refused(Exception):
    """The scenario server refused a call."""

    def __init__(self, kind: str, message: str) -> None:
        super().__init__(message)
        self.kind = kind


class Record(Dict[str, Any]):
    """A JSON object whose members are also attributes."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(f"there is no {name}, only {', '.join(self)}")
        return self[name]


class Span(NamedTuple):
    """A stretch of the run's clock, without its end."""

    start: float
    end: float

    def after(self, seconds: float) -> Span:
        return Span(min(self.start + seconds, self.end), self.end)


ALWAYS = Span(0, math.inf)


class Values(List[float]):
    """Numbers. A summary of none, or of any NaN, is NaN, with which every comparison fails."""

    def percentile(self, p: float) -> float:
        """Returns the least value that p percent of the values do not exceed."""
        if not self or any(map(math.isnan, self)):
            return math.nan
        return sorted(self)[min(max(math.ceil(p * len(self) / 100), 1), len(self)) - 1]

    def max(self) -> float:
        return self.percentile(100)

    def min(self) -> float:
        return self.percentile(0)


class Records(List[R]):
    """Observations, in order of time."""

    def where(self, holds: Callable[[R], object]) -> Records[R]:
        return Records(filter(holds, self))

    def during(self, span: Span) -> Records[R]:
        return self.where(lambda record: span.start <= record.at < span.end)

    def of(self, name: str) -> Values:
        return Values(record[name] for record in self)


class Fix(Record):
    """A position that the SUT sent, with its errors. What the SUT marked as ignored is NaN."""

    at: float
    lat: float
    lon: float
    alt_m: float
    velocity: list[float]
    fix_type: int
    accuracy_m: float
    label: str
    usable: bool  # the firmware would navigate by it
    delivered: bool
    disturbed: bool  # a fault excuses the SUT here, or it is recovering from one
    error_m: float
    alt_error_m: float
    velocity_error: float


def call(route: str, request: object = None) -> Any:
    """Makes any call of the scenario server, such as call("clock/now")."""
    body = json.dumps(_encode({} if request is None else request))
    return json.loads(_exchange("POST", route, body), object_hook=_decode)


class Scenario:
    """The fixture scenario: the run's clock, and the row's measurements and evidence."""

    def __init__(self) -> None:
        brief = call("begin")
        self.env: Record = brief.env  # the run and the cell
        self.length: float = brief.length
        self.began: float = brief.now

    def now(self) -> float:
        return float(call("clock/now"))

    def sleep(self, seconds: float) -> None:
        """Lets time pass. On the stepped clock, time.sleep does not."""
        call("clock/sleep", max(seconds, 0))

    def sleep_until(self, at: float) -> None:
        self.sleep(at - self.now())

    def wait(self, what: str, timeout: float, holds: Callable[[], object]) -> None:
        """Fails the case unless something comes to hold within the timeout."""
        __tracebackhide__ = True
        deadline = self.now() + timeout
        while not holds():
            if self.now() >= deadline:
                pytest.fail(f"waited {timeout:g} s for {what}")
            self.sleep(0.05)
        call("report", {"held": True})

    def measure(self, name: str, value: float, unit: str = "", *, min: float | None = None, max: float | None = None,
                doc: str = "") -> None:
        """Records a number. Outside its limit, which the configuration can replace, the row fails."""
        call("measure", {"name": name, "value": float(value), "unit": unit, "min": min, "max": max, "doc": doc})

    def note(self, text: str) -> None:
        """Adds to the row's message."""
        call("report", {"note": text})

    def plot(self, title: str, unit: str, series: Mapping[str, Iterable[tuple[float, float]]]) -> None:
        """Draws named lines of (time, value) in the report."""
        lines = [{"name": name, "points": [(at - self.began, y) for at, y in line]} for name, line in series.items()]
        call("report", {"plot": {"title": title, "unit": unit, "series": lines}})

    def attach(self, name: str, content: bytes | str) -> None:
        data, part = content.encode() if isinstance(content, str) else content, 1 << 20
        for at in range(0, len(data) or 1, part):
            call("attach", {"name": name, "content": data[at:at + part], "more": at + part < len(data)})

    @contextmanager
    def step(self, name: str) -> Iterator[None]:
        """Times a part of the case, and shows where it failed or hung."""
        start = time.time()
        step: dict[str, object] = {"name": name, "started_at_utc": start, "failed": True}
        call("report", {"step": step})
        try:
            yield
            step["failed"] = False
        finally:
            step["duration_ms"] = round((time.time() - start) * 1000)
            call("report", {"step": step})


class SUT:
    """The fixture sut. Its FDR lasts for the whole case."""

    def start(self, wait: bool = True) -> None:
        call("sut/control", "start" if wait else "launch")

    def stop(self) -> None:
        call("sut/control", "stop")

    def kill(self) -> None:
        call("sut/control", "kill")

    def restart(self) -> None:
        """Kills it, as a power cut would, and starts it again."""
        self.kill()
        self.start()

    def expect_exit(self) -> None:
        call("sut/control", "expect-exit")

    def health(self) -> Record:
        return Record(call("sut/health"))

    def samples(self) -> Records[Record]:
        return Records(call("sut/samples"))

    def fdr_files(self) -> Records[Record]:
        return Records(call("fdr/list"))

    def read_fdr(self, name: str) -> bytes:
        return _exchange("GET", "fdr/files/" + quote(name, safe=""))


class Link:
    """The fixture link: what passes between the SUT and the flight controller."""

    def fixes(self, span: Span = ALWAYS) -> Records[Fix]:
        """Returns the unusable ones too."""
        return Records(map(Fix, call("link/fixes", span)))

    def labels(self) -> Records[Record]:
        return Records(call("link/labels"))

    def impair(self, *, loss: float = 0, delay: float = 0, cut: bool = False) -> None:
        """Spoils the link from now on. With no argument, it mends it."""
        call("link/impair", {"loss": loss, "delay": delay, "cut": cut})


class GroundStation:
    """The fixture gcs."""

    def positions(self, span: Span = ALWAYS) -> Records[Record]:
        return Records(call("gcs/positions", span))

    def texts(self, span: Span = ALWAYS) -> Records[Record]:
        return Records(call("gcs/texts", span))

    def say(self, text: str) -> None:
        call("gcs/say", text)


class Flown:
    """A flight from its hand-over on. While it lasts, it gives what has happened so far."""

    def __init__(self, answer: Record) -> None:
        self.number: int = answer.number
        self.span: Span = answer.span
        self.faults: list[Span] = answer.faults  # when each was in force
        self.route: Record | None = answer.get("route")

    def wait(self) -> Flown:
        return Flown(call("flight/wait", self.number))

    def stop(self) -> Flown:
        return Flown(call("flight/stop", self.number))

    @property
    def fixes(self) -> Records[Fix]:
        """Those that the firmware would navigate by."""
        return Link().fixes(self.span).where(lambda fix: fix.usable)

    @property
    def error(self) -> Values:
        """The metres from each of those fixes to the truth."""
        return self.fixes.of("error_m")

    @property
    def frames(self) -> Records[Record]:
        return Records(call("flight/frames", self.span))

    @property
    def track(self) -> Records[Record]:
        """The truth and the autopilot's state, in a closed loop."""
        return Records(call("flight/track", self.span))


class Flight:
    """The fixtures flight and loop. A fault begins at so many seconds after the hand-over; 0 seconds is to the end."""

    def __init__(self) -> None:
        self._faults: list[dict[str, object]] = []

    def fault(self, kind: str, at: float = 0, seconds: float = 0, **more: object) -> None:
        """Adds any fault to the next flight."""
        self._faults.append({"kind": kind, "at": at, "for": seconds, **more})

    def blackout(self, at: float = 0, seconds: float = 0, *, spoof: bool = False) -> None:
        self.fault("blackout", at, seconds)
        if spoof:
            self.fault("hopping_spoof", at, seconds)

    def spoof(self, at: float = 0, seconds: float = 0, *, offset_m: float = 0, speed: float = 0,
              bearing_deg: float = 0) -> None:
        self.fault("spoof", at, seconds, offset_m=offset_m, speed=speed, bearing_deg=bearing_deg)

    def bad_link(self, at: float = 0, seconds: float = 0, *, loss: float = 0, delay: float = 0,
                 cut: bool = False) -> None:
        self.fault("link", at, seconds, link={"loss": loss, "delay": delay, "cut": cut})

    def bad_camera(self, at: float = 0, seconds: float = 0, **flaws: float) -> None:
        """The flaws are the configuration's: blur, motion_blur, noise, exposure, haze, cloud, dropped, frozen, late."""
        self.fault("flaws", at, seconds, flaws=flaws)

    def start(self, seconds: float = 0, *, demanding: bool = False, unaided: bool = False) -> Flown:
        """Returns at the hand-over. Without seconds, the flight has the scenario's length."""
        faults, self._faults = self._faults, []
        return Flown(call("flight/fly", {"length": seconds, "faults": faults, "demanding": demanding,
                                         "unaided": unaided}))

    def fly(self, seconds: float = 0, *, demanding: bool = False, unaided: bool = False) -> Flown:
        """Returns when the flight is over."""
        return self.start(seconds, demanding=demanding, unaided=unaided).wait()


@pytest.fixture
def scenario() -> Scenario:
    return _case.scenario


@pytest.fixture
def sut() -> SUT:
    return SUT()


@pytest.fixture
def link() -> Link:
    return Link()


@pytest.fixture
def gcs() -> GroundStation:
    return GroundStation()


@pytest.fixture
def flight() -> Flight:
    """A recorded or generated flight, which goes its way whatever the SUT says."""
    return Flight()


@pytest.fixture
def loop() -> Flight:
    """A flight on which the autopilot steers by the SUT's fixes."""
    return Flight()


_FLYING = ["sut", "flight_controller", "ground_station", "flight_data", "tile_cache"]
_NEEDS = {"sut": ["sut"], "link": ["sut", "flight_controller"], "gcs": ["sut", "ground_station"], "flight": _FLYING,
          "loop": [*_FLYING, "closed_loop"]}
_NOT_FINITE = {"NaN": math.nan, "+Inf": math.inf, "-Inf": -math.inf}


def _encode(value: Any) -> Any:
    if isinstance(value, Span):
        value = {"from": value.start, "to": value.end}
    elif hasattr(value, "tolist"):  # NumPy's
        value = value.tolist()
    if isinstance(value, Mapping):
        return {key: _encode(member) for key, member in value.items() if member is not None}
    if isinstance(value, (list, tuple)):
        return list(map(_encode, value))
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    if isinstance(value, float) and not math.isfinite(value):
        return "NaN" if math.isnan(value) else "+Inf" if value > 0 else "-Inf"
    return value


def _decode(members: dict[str, Any]) -> Record | Span:
    def number(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(number, value))
        return _NOT_FINITE.get(value, value) if isinstance(value, str) else value

    if members.keys() == {"from", "to"}:
        return Span(members["from"], members["to"])
    return Record((key, value if key in ("text", "texts") else number(value)) for key, value in members.items())


def _exchange(method: str, route: str, body: str | None = None) -> bytes:
    connection = http.client.HTTPConnection(urlsplit(os.environ["SCENARIO_URL"]).netloc)
    try:
        connection.request(method, "/v1/" + route, body, {"Authorization": "Bearer " + os.environ["SCENARIO_TOKEN"]})
        response = connection.getresponse()
        content = response.read()
    finally:
        connection.close()
    if response.status == 200:
        return content
    if not content.startswith(b"{"):
        raise Refused("bad_request", f"{route}: {response.status} {response.reason}")
    raise Refused(**json.loads(content))


# The rest runs the cases. pytest collects once, and then forks for each case that tierloop names on its input.


class _Case:
    """Reports one case, in the process that was forked for it."""

    scenario: Scenario
    held = False

    def run(self, item: pytest.Item) -> None:
        self.scenario = Scenario()
        item.config.pluginmanager.register(self)
        try:
            item.config.hook.pytest_runtest_protocol(item=item, nextitem=None)
        except (pytest.exit.Exception, KeyboardInterrupt) as stop:
            call("report", {"error": f"the case stopped pytest: {stop!r}"})
        with suppress(Refused):  # the row has the reason
            call("end")

    def pytest_assertion_pass(self) -> None:
        if not self.held:
            self.held = True
            call("report", {"held": True})

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, call: pytest.CallInfo[None]) -> Generator[None, Any, None]:
        outcome = yield
        self.report(outcome.get_result(), call.excinfo)

    def report(self, report: pytest.TestReport, raised: pytest.ExceptionInfo[BaseException] | None) -> None:
        if report.skipped or hasattr(report, "wasxfail") or report.failed and raised is None:
            call("report", {"error": "the case was skipped or expected to fail, which only the traceability matrix "
                                     "can declare, under exceptions"})
        elif report.failed and raised:
            print("\n" + report.longreprtext)
            if isinstance(raised.value, Refused) and raised.value.kind == "sut_failed":
                return  # the row has the reason
            failed = report.when == "call" and isinstance(raised.value, (AssertionError, pytest.fail.Exception))
            call("report", {"failure" if failed else "error": _describe(raised)})


_case = _Case()


def _describe(raised: pytest.ExceptionInfo[BaseException]) -> str:
    """Says what went wrong, at the last line of the user's that it came through."""
    what = str(raised.value) if isinstance(raised.value, Refused) else raised.exconly()
    what = what.partition("\n")[0].replace("AssertionError: assert ", "assert ")[:500]
    for frame, number in reversed(list(traceback.walk_tb(raised.tb))):
        path = os.path.relpath(frame.f_code.co_filename)
        if not path.startswith(("..", "<")) and frame.f_globals is not globals():
            source = linecache.getline(frame.f_code.co_filename, number).strip()
            return f"{path}:{number}: {what}" + (f", in: {source}" if what.startswith("assert ") else "")
    return what


def _plan(item: pytest.Item) -> dict[str, object]:
    """Describes a case in the keys of a manifest."""
    keys: dict[str, object] = {}
    for mark in reversed(list(item.iter_markers("scenario"))):
        if mark.args:
            raise pytest.UsageError(f"{item.nodeid}: the marker scenario takes keywords, such as id={mark.args[0]!r}")
        keys.update(mark.kwargs)
    for name in ("budget", "length"):
        if isinstance(keys.get(name), (int, float)):
            keys[name] = f"{keys[name]}s" if name == "budget" else {"quick": f"{keys[name]}s"}
    for name in ("traces_to", "needs"):
        marked = [value for mark in item.iter_markers(name) for value in mark.args]
        if marked and name in keys:
            raise pytest.UsageError(f"{item.nodeid}: {name} is given both as a marker and in the marker scenario")
        keys.setdefault(name, marked)
    needs = [need for fixture in getattr(item, "fixturenames", []) for need in _NEEDS.get(fixture, [])]
    return {"node": item.nodeid, "needs": needs, "keys": keys}


def _tell(**message: object) -> None:
    sys.stdout.flush()
    sys.stdout.buffer.write(b"\x1etierloop " + json.dumps(_encode(message), default=repr).encode() + b"\n")
    sys.stdout.flush()


def _fork(order: dict[str, Any], items: Mapping[str, pytest.Item]) -> NoReturn:
    try:
        os.setsid()
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.environ.update(order["env"])
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        faulthandler.register(signal.SIGQUIT, chain=True)
        if order["node"] not in items:
            raise LookupError(f"pytest no longer collects {order['node']}")
        _case.run(items[order["node"]])
        sys.stdout.flush()
        os._exit(0)
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(1)


def _await(child: int, orders: Any) -> int:
    """Passes on signals until the child ends. Returns its exit status, or minus the signal that ended it."""
    while True:
        pid, status = os.waitpid(-1, os.WNOHANG)  # as a container's first process, we inherit orphans too
        if pid == child:
            with suppress(OSError):
                os.killpg(child, signal.SIGKILL)
            return -os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status)
        if select.select([orders], [], [], 0.01)[0]:
            line = orders.readline()
            os.kill(child, json.loads(line)["signal"] if line else signal.SIGKILL)


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> Iterator[None]:
    early_config.known_args_namespace.capture = "no"  # what was captured would be lost in a crash
    yield


def pytest_configure(config: pytest.Config) -> None:
    for marker in ("scenario(**keys): the case's id, name, clock, length, budget, fc_adapter and world",
                   "traces_to(*ids): the requirements that it verifies",
                   "needs(*names): what it needs besides its fixtures"):
        config.addinivalue_line("markers", marker)


@pytest.hookimpl(tryfirst=True)
def pytest_runtestloop(session: pytest.Session) -> bool:
    if session.testsfailed:
        raise session.Interrupted("errors during collection")
    items = {item.nodeid: item for item in session.items}
    _tell(cases=[_plan(item) for item in items.values()])
    with open(0, "rb", buffering=0, closefd=False) as orders:
        for order in map(json.loads, orders):
            if "node" in order:  # else it is a signal that came too late
                child = os.fork()
                if child == 0:
                    _fork(order, items)
                _tell(status=_await(child, orders))
    return True

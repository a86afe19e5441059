"""Recompute the errors in a row's fixes.csv from its fc.tlog and truth.csv, with none of tierloop's code.

Prints the number of fixes, and the largest difference in position, altitude and velocity error.
"""
import bisect
import csv
import json
import math
import struct
import sys
from datetime import datetime
from pathlib import Path

GPS_INPUT = 232


def sent(tlog):
    """Yield the time, lat, lon, alt, vn, ve and vd of each GPS_INPUT in a tlog of MAVLink 2."""
    at = 0
    while at < len(tlog):
        micros, _, length, flags = struct.unpack_from(">QBBB", tlog, at)
        if int.from_bytes(tlog[at + 15:at + 18], "little") == GPS_INPUT:
            payload = tlog[at + 18:at + 18 + length].ljust(65, b"\0")
            lat, lon, alt, _, _, vn, ve, vd = struct.unpack_from("<iiffffff", payload, 12)
            yield micros / 1e6, lat / 1e7, lon / 1e7, alt, vn, ve, vd
        at += 20 + length + 13 * (flags & 1)


def on_wgs84(lat, lon):
    """Earth-centred metres. Over a few kilometres, a chord is the geodesic to 0.1 mm."""
    lat, lon, e2 = math.radians(lat), math.radians(lon), 6.69437999014e-3
    n = 6378137 / math.sqrt(1 - e2 * math.sin(lat) ** 2)
    return n * math.cos(lat) * math.cos(lon), n * math.cos(lat) * math.sin(lon), n * (1 - e2) * math.sin(lat)


row = Path(sys.argv[1])
flight = row / "flight-1"
day, _, fraction = json.loads((flight / "flight.json").read_text())["zero_utc"].rstrip("Z").partition(".")
zero = datetime.fromisoformat(day + "+00:00").timestamp() + float("0." + fraction)
truth = [[float(cell) for cell in line[:7]] for line in list(csv.reader((flight / "truth.csv").open()))[1:]]
times = [line[0] for line in truth]
fixes = [fix for fix in csv.DictReader((flight / "fixes.csv").open()) if times[0] <= float(fix["time_s"]) <= times[-1]]
messages = [m for m in sent((row / "fc.tlog").read_bytes()) if times[0] - 1e-5 <= m[0] - zero <= times[-1] + 1e-5]
assert len(fixes) == len(messages), (len(fixes), len(messages))


def true_at(time):
    """lat, lon, alt, vn, ve and vd, between two lines of the truth."""
    time = max(time - zero, times[0])
    after = min(bisect.bisect(times, time), len(times) - 1)
    share = (time - times[after - 1]) / (times[after] - times[after - 1])
    return [a + share * (b - a) for a, b in zip(truth[after - 1][1:], truth[after][1:])]


worst = [0, 0, 0]
for fix, (time, lat, lon, alt, *velocity) in zip(fixes, messages):
    true_lat, true_lon, true_alt = true_at(time)[:3]
    errors = {
        "error_m": math.dist(on_wgs84(lat, lon), on_wgs84(true_lat, true_lon)),
        "alt_error_m": alt - true_alt,
        # A fix may be 0.6 s old.
        "velocity_error_mps": min(math.dist(velocity[:2], true_at(time - step / 20)[3:5]) for step in range(13)),
    }
    worst = [max(w, abs(error - float(fix[column] or error))) for w, (column, error) in zip(worst, errors.items())]
print(len(fixes), *worst)

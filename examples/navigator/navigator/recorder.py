"""The flight data recorder: one JSON Lines file for each start, of about 6 MB an hour."""

import json
from datetime import datetime, timezone
from pathlib import Path
from typing import Any, Optional

ESTIMATE = "outbound_estimate"


def timestamp(unix: float) -> str:
    return datetime.fromtimestamp(unix, timezone.utc).isoformat(timespec="microseconds")


class Recorder:
    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.earlier = sorted(folder.glob("segment-*.jsonl"))
        number = int(self.earlier[-1].stem.removeprefix("segment-")) + 1 if self.earlier else 0
        self.file = (folder / f"segment-{number:06d}.jsonl").open("x", buffering=1)

    def write(self, now: float, kind: str, **payload: object) -> None:
        record = {"schema_version": 1, "ts": timestamp(now), "producer_id": "navigator", "kind": kind,
                  "payload": payload}
        self.file.write(json.dumps(record) + "\n")

    def last_estimate(self) -> Optional[dict[str, Any]]:
        """Returns the last estimate from before this start."""
        for path in reversed(self.earlier):
            with path.open("rb") as file:
                file.seek(max(path.stat().st_size - 65536, 0))
                for line in reversed(file.readlines()):
                    try:
                        record = json.loads(line)
                    except ValueError:
                        continue  # cut short by the seek, or by a power cut
                    if record["kind"] == ESTIMATE:
                        return dict(record["payload"])
        return None

"""Where a run's figures go: `progress.csv` and TensorBoard."""

import csv
import io
import time
from pathlib import Path
from typing import Any

from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.summary.writer.record_writer import RecordWriter

from baselines.common.files import write_atomically
from baselines.training.folder import PROGRESS, PROGRESS_COLUMNS, read_progress


class ProgressLog:
    def __init__(self, folder: Path, steps: int) -> None:
        """Rows past `steps` belong to work that was lost with a kill, and are dropped."""
        self._folder, self._columns = folder, list(PROGRESS_COLUMNS)
        self._rewrite([row for row in read_progress(folder) if float(row["steps"]) <= steps])
        self._events = folder / "tensorboard" / f"events.out.tfevents.{time.time_ns()}"
        self._events.parent.mkdir(exist_ok=True)
        self._add_event(file_version="brain.Event:2")
        self._add_event(step=steps + 1, session_log=SessionLog(status=SessionLog.START))

    def write(self, row: dict[str, float]) -> None:
        text = {key: f"{value:.6g}" if isinstance(value, float) else str(value) for key, value in row.items()}
        if row.keys() <= set(self._columns):
            with (self._folder / PROGRESS).open("a", newline="", encoding="utf-8") as file:
                csv.DictWriter(file, self._columns).writerow(text)
        else:
            self._rewrite([*read_progress(self._folder), text])
        scalars = [{"tag": key, "simple_value": value} for key, value in row.items()]
        self._add_event(step=int(row["steps"]), summary={"value": scalars})

    def _add_event(self, **fields: Any) -> None:
        """Not through SummaryWriter, whose thread dies with a traceback when the disk is full."""
        with self._events.open("ab") as file:
            RecordWriter(file).write(Event(wall_time=time.time(), **fields).SerializeToString())

    def _rewrite(self, rows: list[dict[str, str]]) -> None:
        self._columns = list(dict.fromkeys([*self._columns, *(key for row in rows for key in row)]))
        text = io.StringIO()
        writer = csv.DictWriter(text, self._columns)
        writer.writeheader()
        writer.writerows(rows)
        write_atomically(self._folder / PROGRESS, text.getvalue().encode())

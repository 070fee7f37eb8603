"""Where a run's figures go: `progress.csv` and TensorBoard."""

import csv
import io
from pathlib import Path

from torch.utils.tensorboard import SummaryWriter

from baselines.training.folder import PROGRESS, write_atomically


class ProgressLog:
    def __init__(self, folder: Path, steps: int) -> None:
        """Rows past `steps` belong to work that was lost with a kill, and are dropped."""
        self._path = folder / PROGRESS
        self._columns = ["steps", "episodes", "seconds"]
        self._rewrite([row for row in self._read() if float(row["steps"]) <= steps])
        self._tensorboard = SummaryWriter(folder / "tensorboard", purge_step=steps + 1 if steps else None)

    def write(self, row: dict[str, float]) -> None:
        text = {key: f"{value:.6g}" if isinstance(value, float) else str(value) for key, value in row.items()}
        if row.keys() <= set(self._columns):
            with self._path.open("a", newline="", encoding="utf-8") as file:
                csv.DictWriter(file, self._columns).writerow(text)
        else:
            self._rewrite([*self._read(), text])
        for key, value in row.items():
            self._tensorboard.add_scalar(key, value, row["steps"])

    def close(self) -> None:
        self._tensorboard.close()

    def _read(self) -> list[dict[str, str]]:
        if not self._path.exists():
            return []
        # A last line without its end was cut short.
        whole_lines = self._path.read_text(encoding="utf-8-sig").split("\n")[:-1]
        return list(csv.DictReader(whole_lines))

    def _rewrite(self, rows: list[dict[str, str]]) -> None:
        self._columns = list(dict.fromkeys([*self._columns, *(key for row in rows for key in row)]))
        text = io.StringIO()
        writer = csv.DictWriter(text, self._columns)
        writer.writeheader()
        writer.writerows(rows)
        write_atomically(self._path, text.getvalue().encode())

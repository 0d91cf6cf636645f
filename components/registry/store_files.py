"""An MLflow store that is a SQLite file: making it whole, and following it when it is moved."""

import sqlite3
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from mlflow import MlflowClient

from polystyle.runtime.media.files import copy_whole

# Where MLflow's tables hold an artifact's address.
_ADDRESSES = (
    ("experiments", "artifact_location"),
    ("runs", "artifact_uri"),
    ("model_versions", "source"),
    ("model_versions", "storage_location"),
)


def create_whole(database: Path) -> None:
    """MLflow builds its tables in many steps, and cannot open a database that stopped halfway."""
    if database.exists():
        return
    with TemporaryDirectory(dir=database.parent) as scratch:
        draft = Path(scratch) / database.name
        MlflowClient(f"sqlite:///{draft}", f"sqlite:///{draft}")
        copy_whole(draft, database)


def follow_move(database: Path, ours: bool) -> None:
    """MLflow keeps absolute paths, and has no call to change them when their folder has moved."""
    artifacts = database.parent / "artifacts"
    with closing(sqlite3.connect(database, timeout=30)) as tables, tables:
        runs = tables.execute("SELECT run_uuid, artifact_uri FROM runs").fetchall()
        places = {
            address.removesuffix(f"/{run}/artifacts")
            for run, address in runs
            if address.startswith("file:") and (artifacts / run).is_dir()
        }
        # In our own store that goes for an experiment with no runs yet, too.
        experiments = tables.execute("SELECT artifact_location FROM experiments").fetchall()
        places |= {one for (one,) in experiments if ours and one.endswith("/.polystyle/artifacts")}
        for old in places - {artifacts.as_uri()}:
            for table, column in _ADDRESSES:
                tables.execute(
                    f"UPDATE {table} SET {column} = :new || substr({column}, length(:old) + 1) "
                    f"WHERE substr({column} || '/', 1, length(:old) + 1) = :old || '/'",
                    {"old": old, "new": artifacts.as_uri()},
                )

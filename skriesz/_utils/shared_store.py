"""A temporary store of results that a process shares with the worker processes that it starts."""

import hmac
import multiprocessing
import os
import pickle
import shutil
import sqlite3
import tempfile
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Entry = tuple[int, Any]
"""A rank and a value. Under one key, a higher rank replaces a lower."""

_lock = threading.Lock()
# For each process of this family, how many of its blocks are open. A fork copies this.
_n_blocks: dict[int, int] = {}


@dataclass(frozen=True)
class SharedStore:
    """An SQLite file. Once that is gone, or its disk is full, nothing is found and nothing kept."""

    folder: Path

    def create(self, max_bytes: int) -> None:
        self.folder.mkdir(mode=0o700)
        with self._transaction("IMMEDIATE", mode="rwc") as database:
            database.execute("CREATE TABLE entries (key BLOB PRIMARY KEY, rank, value)")
            database.execute("CREATE TABLE limits AS SELECT ? AS max_bytes", [int(max_bytes)])

    def get(self, keys: list[bytes]) -> list[Entry | None]:
        query = "SELECT rank, value FROM entries WHERE key = ?"
        with suppress(sqlite3.OperationalError), self._transaction("DEFERRED") as database:
            rows = [database.execute(query, [key]).fetchone() for key in keys]
            return [row and (row[0], pickle.loads(row[1])) for row in rows]
        return [None] * len(keys)

    def put(self, entries: dict[bytes, Entry]) -> None:
        """Add entries, and drop the oldest of those that are past the store's size."""
        rows = [(key, rank, pickle.dumps(value)) for key, (rank, value) in entries.items()]
        with suppress(sqlite3.OperationalError), self._transaction("IMMEDIATE") as database:
            database.executemany(
                "DELETE FROM entries WHERE key = ? AND rank < ?", [r[:2] for r in rows]
            )
            database.executemany("INSERT OR IGNORE INTO entries VALUES (?, ?, ?)", rows)
            oldest = "DELETE FROM entries WHERE rowid = (SELECT min(rowid) FROM entries)"
            while (
                database.execute(_IS_TOO_LARGE).fetchone()[0] and database.execute(oldest).rowcount
            ):
                pass

    @contextmanager
    def _transaction(self, kind: str, mode: str = "rw") -> Iterator[sqlite3.Connection]:
        uri = f"{(self.folder / 'entries.db').as_uri()}?mode={mode}"
        with closing(sqlite3.connect(uri, uri=True)) as database, database:
            database.executescript(f"PRAGMA synchronous = OFF; BEGIN {kind}")
            yield database


_IS_TOO_LARGE = """
    SELECT (page_count - freelist_count) * page_size > max_bytes
    FROM pragma_page_count, pragma_freelist_count, pragma_page_size, limits
"""


@contextmanager
def opened_store(max_bytes: int) -> Iterator[None]:
    """Have a store during this block. Blocks that overlap in time share the first one's."""
    pid = os.getpid()
    store = SharedStore(_folder(pid))
    with _lock:
        if not _n_blocks.get(pid):
            store.create(max_bytes)
        _n_blocks[pid] = _n_blocks.get(pid, 0) + 1
    try:
        yield
    finally:
        with _lock:
            _n_blocks[pid] -= 1
            if not _n_blocks[pid]:
                shutil.rmtree(store.folder, ignore_errors=True)


def current_store() -> SharedStore | None:
    """This process's store, or else its parent's."""
    if _n_blocks.get(os.getpid()):
        return SharedStore(_folder(os.getpid()))
    if (parent := multiprocessing.parent_process()) and parent.pid:
        folder = _folder(parent.pid)
        with suppress(FileNotFoundError):
            # Only this user's own pickles are safe to load.
            if folder.lstat().st_uid == (os.getuid() if os.name == "posix" else 0):
                return SharedStore(folder)
    return None


def _folder(pid: int) -> Path:
    """Workers inherit their parent's random key, so they alone can work out this name."""
    key = multiprocessing.current_process().authkey
    name = hmac.new(key, f"skriesz {pid}".encode(), "sha256").hexdigest()[:24]
    return Path(tempfile.gettempdir(), f"skriesz-{name}")

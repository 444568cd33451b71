"""A fork's files are its own, also those that are mapped into memory."""

import hostcall
from harness import PATIENCE

SETUP = """
import mmap, sqlite3
db = sqlite3.connect('a b.db', isolation_level=None)
db.executescript('pragma journal_mode=wal; create table t(a); insert into t values(1)')
with open('bytes', 'w+b', 0) as file:
    file.write(b'old')
    view = mmap.mmap(file.fileno(), 0)
"""
READ = "[[a for a, in db.execute('select a from t')], view[:].decode(), open('bytes').read()]"


def test_a_fork_writes_to_its_own_database_and_map(sandbox):
    with hostcall.Session(sandbox=sandbox, setup=SETUP, timeout=PATIENCE) as session:
        with session.fork() as branch:
            branch.run("db.execute('insert into t values(2)'); view[:] = b'new'").check()
            assert branch.run(READ).check().value == [[1, 2], "new", "new"]
        assert session.run(READ).check().value == [[1], "old", "old"]

"""Copy a database out and back in. Neither kind needs a program beside Cellboard."""

import sqlite3
from contextlib import closing
from pathlib import Path

from django.apps import apps
from django.core.management.color import no_style
from django.db import connection, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder

from scoring.errors import InputError, examples

SQLITE_FILE = "cellboard.sqlite3"
#: Migrating makes the first again, and the second holds only the last few minutes.
_NOT_COPIED = ("django_migrations", "rate_limits")
_PIECE = 1 << 20

Rows = dict[str, int]
Migrations = list[tuple[str, str]]


def require_sound() -> None:
    """Refuse a SQLite database that is corrupt. PostgreSQL looks after its own files."""
    if connection.vendor == "sqlite":
        with connection.cursor() as cursor:
            (verdict,) = cursor.execute("PRAGMA quick_check(1)").fetchone()
        if verdict != "ok":
            raise InputError(f"The database is corrupt: {verdict}. Restore a backup.")


def is_migrated() -> bool:
    executor = MigrationExecutor(connection)
    return not executor.migration_plan(executor.loader.graph.leaf_nodes())


def applied_migrations() -> Migrations:
    return sorted(MigrationRecorder(connection).applied_migrations())


def require_known(migrations: Migrations) -> None:
    if unknown := set(migrations) - set(MigrationLoader(None).graph.nodes):
        raise InputError(
            f"A newer Cellboard made this backup, with the migration {examples(unknown)}. "
            "Upgrade to restore it."
        )


def count_rows() -> Rows:
    rows = {}
    with connection.cursor() as cursor:
        for table in _tables():
            cursor.execute(f"SELECT count(*) FROM {_quoted(table)}")
            (rows[table],) = cursor.fetchone()
    return rows


def dump(folder: Path) -> Rows:
    """Write the database, as it is at one moment, into a folder. Returns the rows of each table."""
    if connection.vendor == "sqlite":
        return _dump_sqlite(folder / SQLITE_FILE)
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
        cursor.execute("SET LOCAL idle_in_transaction_session_timeout = 0")
        rows = count_rows()
        for table in rows:
            with (
                (folder / table).open("wb") as file,
                cursor.copy(f"COPY {_columns_of(table)} TO STDOUT") as copy,
            ):
                file.writelines(copy)
    return rows


def load_postgresql(folder: Path, rows: Rows, migrations: Migrations, aside: str) -> bool:
    """Load a dump, all or nothing. Tell whether there were tables to move to the schema `aside`."""
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute("SET LOCAL idle_in_transaction_session_timeout = 0")
        if earlier := _own_tables():
            cursor.execute(f"CREATE SCHEMA {_quoted(aside)}")
        for table in earlier:
            cursor.execute(f"ALTER TABLE {_quoted(table)} SET SCHEMA {_quoted(aside)}")
        executor = MigrationExecutor(connection)
        latest = dict(sorted(migrations))  # of each app, the one with the highest number
        state = executor.migrate(list(latest.items()))
        cursor.execute("SET CONSTRAINTS ALL DEFERRED")  # tables refer to each other in circles
        for table in rows:
            with (
                (folder / table).open("rb") as file,
                cursor.copy(f"COPY {_columns_of(table)} FROM STDIN") as copy,
            ):
                while piece := file.read(_PIECE):
                    copy.write(piece)
        models = state.apps.get_models(include_auto_created=True)
        for statement in connection.ops.sequence_reset_sql(no_style(), models):
            cursor.execute(statement)
        require_rows(rows)
    return bool(earlier)


def require_rows(expected: Rows) -> None:
    found = count_rows()
    if wrong := [table for table, n in expected.items() if found.get(table) != n]:
        raise InputError(f"The restored database lacks rows of {examples(wrong)}.")


def _dump_sqlite(path: Path) -> Rows:
    with connection.cursor() as cursor:
        cursor.execute("VACUUM INTO %s", [str(path)])
    with closing(sqlite3.connect(path)) as copy:
        if (verdict := copy.execute("PRAGMA integrity_check(1)").fetchone()[0]) != "ok":
            raise InputError(f"The copy of the database is corrupt: {verdict}.")
        return {
            table: copy.execute(f"SELECT count(*) FROM {_quoted(table)}").fetchone()[0]
            for table in _tables()
        }


def _tables() -> list[str]:
    return [name for name in _own_tables() if name not in _NOT_COPIED]


def _own_tables() -> list[str]:
    """List the site's tables, in any release, and none of another program in the same database."""
    prefixes = ("django_", "rate_limits", *(f"{app.label}_" for app in apps.get_app_configs()))
    return [name for name in connection.introspection.table_names() if name.startswith(prefixes)]


def _columns_of(table: str) -> str:
    """Name a table and its columns, in an order that does not depend on how it was migrated."""
    with connection.cursor() as cursor:
        columns = connection.introspection.get_table_description(cursor, table)
    return f"{_quoted(table)} ({', '.join(sorted(_quoted(column.name) for column in columns))})"


def _quoted(name: str) -> str:
    return connection.ops.quote_name(name)

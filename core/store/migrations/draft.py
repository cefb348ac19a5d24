"""For developers: `python -m core.store.migrations.draft "add a column"` writes the next revision.

It holds whatever the tables' definitions have beyond the revisions so far. Read it before you commit it.
"""

import re
import sys
import tempfile
from pathlib import Path
from typing import Any, Literal

from alembic.autogenerate import produce_migrations, render_python_code
from alembic.operations.ops import UpgradeOps
from alembic.runtime.migration import MigrationContext
from sqlalchemy import Connection

from core.store.engines import sqlite_engine
from core.store.migrations import FOLDER, changing, revisions, run_revisions
from core.store.tables import Id, all_tables
from core.store.tables.documents import vectors

_TEMPLATE = '''"""{summary}."""

import sqlalchemy as sa
from alembic import op

from core.store.half_vector import HalfVector

revision = "{revision}"
down_revision = {previous!r}

Id = sa.BigInteger().with_variant(sa.Integer, "sqlite")


def upgrade(schema: str) -> None:
    {{"main": upgrade_main, "queue": upgrade_queue}}[schema]()


def upgrade_main() -> None:
    {main}


def upgrade_queue() -> None:
    {queue}
'''


def differences(connection: Connection, schema: str) -> UpgradeOps:
    """What a database lacks of the declared tables, or has beyond them."""
    declared = all_tables()
    others = {table for name, tables in declared.items() if name != schema for table in tables.tables}

    def is_ours(name: str | None, kind: str, _: object) -> bool:
        return kind != "table" or not (name in others or str(name).startswith("version_"))

    context = MigrationContext.configure(connection, opts={"include_name": is_ours})
    return produce_migrations(context, declared[schema]).upgrade_ops or UpgradeOps()


def _render_type(kind: str, item: Any, _: object) -> str | Literal[False]:
    if item is vectors.c.vector.type:
        return 'sa.LargeBinary().with_variant(HalfVector(), "postgresql")'
    return "Id" if kind == "type" and item is Id else False


def _code(schema: str) -> str:
    with tempfile.TemporaryDirectory() as folder, changing(sqlite_engine(Path(folder, "draft.db"))) as connection:
        run_revisions(connection, schema, "head")
        needed = differences(connection, schema)
    code = render_python_code(needed, render_as_batch=bool(revisions()), render_item=_render_type)
    return re.sub(r"# ###.*", "", code).strip()


def main(summary: str) -> None:
    previous = max(revisions(), default=None)
    revision = f"{int(previous or 0) + 1:04}"
    code = {schema: _code(schema) for schema in all_tables()}
    path = FOLDER / "versions" / f"{revision}_{'_'.join(re.findall('[a-z0-9]+', summary.lower()))}.py"
    path.write_text(_TEMPLATE.format(summary=summary.capitalize(), revision=revision, previous=previous, **code))
    print(path)


if __name__ == "__main__":
    main(" ".join(sys.argv[1:]))

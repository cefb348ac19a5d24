"""Alembic's entry point, for `run_revisions`."""

from alembic import context

from core.store.migrations import version_table

schema = context.config.attributes["schema"]
context.configure(context.config.attributes["connection"], version_table=version_table(schema).name)
context.run_migrations(schema=schema)

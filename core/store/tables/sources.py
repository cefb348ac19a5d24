"""Where documents come from, what was skipped there, and the originals of what people saved."""

from sqlalchemy import JSON, Boolean, Column, Double, ForeignKey, LargeBinary, Table, Text, UniqueConstraint

from core.store.tables import Id, main

sources = Table(
    "sources",
    main,
    Column("id", Id, primary_key=True),
    Column("kind", Text, nullable=False),
    Column("locator", Text, nullable=False),
    Column("title", Text, nullable=False, default=""),
    Column("audience", JSON),
    Column("suppliers", JSON, nullable=False, default=list),
    Column("details", JSON, nullable=False, default=dict),
    Column("personal", Boolean, nullable=False, default=False),
    Column("synced_at", Double),
    Column("gaps", JSON, nullable=False, default=list),
    UniqueConstraint("kind", "locator"),
    sqlite_autoincrement=True,
)

# One row for each listed entry of which anything was skipped. `version` is set when the refusal stands for it.
skips = Table(
    "skips",
    main,
    Column("source_id", Id, ForeignKey(sources.c.id, ondelete="CASCADE"), primary_key=True),
    Column("key", Text, primary_key=True),
    Column("version", Text),
    Column("skipped", JSON, nullable=False),
)

originals = Table(
    "originals",
    main,
    Column("source_id", Id, ForeignKey(sources.c.id, ondelete="CASCADE"), primary_key=True),
    Column("key", Text, primary_key=True),
    Column("name", Text, nullable=False),
    Column("title", Text, nullable=False),
    Column("url", Text, nullable=False),
    Column("version", Text, nullable=False),
    Column("details", JSON, nullable=False),
    Column("data", LargeBinary, nullable=False),
)

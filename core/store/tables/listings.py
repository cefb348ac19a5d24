"""The last listing of each source whose tree is costly to walk."""

from sqlalchemy import JSON, Column, ForeignKey, Table

from core.store.tables import Id, main
from core.store.tables.sources import sources

listings = Table(
    "listings",
    main,
    Column("source_id", Id, ForeignKey(sources.c.id, ondelete="CASCADE"), primary_key=True, autoincrement=False),
    Column("listing", JSON, nullable=False),
)

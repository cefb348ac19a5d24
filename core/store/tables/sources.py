"""Where documents come from."""

from sqlalchemy import Column, Table, Text

from core.store.tables import Id, main

sources = Table(
    "sources",
    main,
    Column("id", Id, primary_key=True),
    Column("kind", Text, nullable=False),
    Column("locator", Text, nullable=False),
    sqlite_autoincrement=True,
)

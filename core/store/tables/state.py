"""Small shared values: lasting ones, and those that expire."""

from sqlalchemy import JSON, Column, Double, Table, Text

from core.store.tables import main, queue

state = Table(
    "state",
    main,
    Column("key", Text, primary_key=True),
    Column("value", JSON, nullable=False),
)

memories = Table(
    "memories",
    queue,
    Column("scope", Text, primary_key=True),
    Column("topic", Text, primary_key=True),
    Column("person", Text, nullable=False, index=True),
    Column("value", JSON, nullable=False),
    Column("expires_at", Double, nullable=False, index=True),
)

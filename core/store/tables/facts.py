"""What the platform last said about members and grants."""

from sqlalchemy import JSON, Column, Double, Table, Text

from core.store.tables import queue

facts = Table(
    "facts",
    queue,
    Column("key", Text, primary_key=True),
    Column("value", JSON(none_as_null=True)),
    Column("read_at", Double, nullable=False, index=True),
)

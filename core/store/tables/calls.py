"""API calls made, by month and purpose."""

from sqlalchemy import Column, Integer, Table, Text

from core.store.tables import main

calls = Table(
    "calls",
    main,
    Column("month", Text, primary_key=True),
    Column("purpose", Text, primary_key=True),
    Column("count", Integer, nullable=False),
)

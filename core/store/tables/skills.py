"""Skills installed from chat, those switched off, and the clicks that corrected the router."""

from sqlalchemy import Boolean, Column, Double, Table, Text

from core.store.tables import main

installed_skills = Table(
    "installed_skills",
    main,
    Column("name", Text, primary_key=True),
    Column("manifest", Text, nullable=False),
    Column("at", Double, nullable=False),
)

disabled_skills = Table(
    "disabled_skills",
    main,
    Column("name", Text, primary_key=True),
)

route_corrections = Table(
    "route_corrections",
    main,
    Column("person", Text, primary_key=True),
    Column("digest", Text, primary_key=True),
    Column("text", Text, nullable=False),
    Column("skill", Text, nullable=False),
    Column("by_admin", Boolean, nullable=False),
    Column("at", Double, nullable=False),
)

"""Answers, the questions that people shared, their votes, and the rankings fitted on them."""

from sqlalchemy import JSON, BigInteger, Boolean, Column, Double, ForeignKey, Integer, LargeBinary, Table, Text

from core.store.tables import Id, main, queue

# Every answer, until it expires. Only its asker's consent copies it to `shared_questions`.
recent_answers = Table(
    "recent_answers",
    queue,
    Column("id", Text, primary_key=True),
    Column("person", Text, nullable=False, index=True),
    Column("at", Double, nullable=False, index=True),
    Column("answer", JSON, nullable=False),
)

daily_questions = Table(
    "daily_questions",
    queue,
    Column("day", Text, primary_key=True),
    Column("asked", Integer, nullable=False),
    Column("answered", Integer, nullable=False),
)

sharers = Table("sharers", main, Column("person", Text, primary_key=True))

# One row. Every writer of feedback updates it first, so revisions appear in order. An erasure starts a new epoch.
feedback_clock = Table(
    "feedback_clock",
    main,
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("revision", BigInteger, nullable=False),
    Column("epoch", BigInteger, nullable=False),
)

# A question whose consent was withdrawn keeps a row with no answer, which tells every process to forget it.
shared_questions = Table(
    "shared_questions",
    main,
    Column("id", Text, primary_key=True),
    Column("person", Text, nullable=False, index=True),
    Column("at", Double, nullable=False),
    Column("answer", JSON(none_as_null=True)),
    Column("standing", Boolean, nullable=False),
    Column("encoder", Text, nullable=False),
    Column("vector", LargeBinary),
    Column("revision", BigInteger, nullable=False, index=True),
)

signals = Table(
    "signals",
    main,
    Column("answer_id", Text, primary_key=True),
    Column("person", Text, primary_key=True, index=True),
    Column("name", Text, primary_key=True),
    Column("rating", Integer, nullable=False),
    Column("source", Integer),
    Column("at", Double, nullable=False, index=True),
    Column("removed", Boolean, nullable=False),
    Column("by_asker", Boolean, nullable=False),
    Column("by_admin", Boolean, nullable=False),
    Column("version", Integer, nullable=False),
    Column("trial", Integer, nullable=False),
)

labels = Table(
    "labels",
    main,
    Column("question_id", Text, ForeignKey(shared_questions.c.id, ondelete="CASCADE"), primary_key=True),
    Column("marks", JSON, nullable=False),
)

tunings = Table(
    "tunings",
    main,
    Column("id", Id, primary_key=True, autoincrement=False),
    Column("at", Double, nullable=False),
    Column("base", Text, nullable=False),
    Column("model", JSON(none_as_null=True)),
    Column("proof", JSON, nullable=False),
)

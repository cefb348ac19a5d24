"""Documents, their chunks and vectors, and the log that derived indexes follow."""

from sqlalchemy import JSON, BigInteger, Column, Double, ForeignKey, Integer, LargeBinary, Table, Text, UniqueConstraint

from core.store.half_vector import HalfVector
from core.store.tables import Id, main
from core.store.tables.sources import sources

# One row. Every writer of documents updates it first and so holds its lock until commit, which makes revisions
# appear in order on PostgreSQL too. It also hands out ids, so none is used twice.
clock = Table(
    "clock",
    main,
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("identity", Text, nullable=False),
    Column("revision", BigInteger, nullable=False),
    Column("last_document", BigInteger, nullable=False),
    Column("last_chunk", BigInteger, nullable=False),
)

documents = Table(
    "documents",
    main,
    Column("id", Id, primary_key=True, autoincrement=False),
    Column("source_id", Id, ForeignKey(sources.c.id), nullable=False),
    Column("key", Text, nullable=False),
    Column("title", Text, nullable=False),
    Column("url", Text, nullable=False),
    Column("version", Text, nullable=False),
    Column("audience", JSON, nullable=False),
    Column("aliases", JSON, nullable=False),
    Column("details", JSON, nullable=False),
    Column("checked_at", Double),
    Column("first_chunk", BigInteger, nullable=False),
    Column("chunk_count", Integer, nullable=False),
    Column("fingerprint", LargeBinary, nullable=False),
    UniqueConstraint("source_id", "key"),
)

contents = Table(
    "contents",
    main,
    Column("document_id", Id, ForeignKey(documents.c.id, ondelete="CASCADE"), primary_key=True, autoincrement=False),
    Column("sections", JSON, nullable=False),
)

chunks = Table(
    "chunks",
    main,
    Column("id", Id, primary_key=True, autoincrement=False),
    Column("document_id", Id, ForeignKey(documents.c.id, ondelete="CASCADE"), nullable=False, index=True),
    Column("position", Integer, nullable=False),
    Column("section", Integer, nullable=False),
    Column("headings", JSON, nullable=False),
    Column("page", Integer),
    Column("text", Text, nullable=False),
    Column("digest", LargeBinary, nullable=False, index=True),
)

# The latest revision of every document there ever was; a deleted one keeps its row.
changes = Table(
    "changes",
    main,
    Column("document_id", Id, primary_key=True, autoincrement=False),
    Column("revision", BigInteger, nullable=False, unique=True),
)

# By digest of the embedded text, so that a chunk keeps its vector through edits around it. Values are float16 bytes.
vectors = Table(
    "vectors",
    main,
    Column("digest", LargeBinary, primary_key=True),
    Column("encoder", Text, primary_key=True),
    Column("vector", LargeBinary().with_variant(HalfVector(), "postgresql"), nullable=False),
)

"""Table definitions, one module per area.

`main` is what users keep. `queue` is short-lived and never backed up; on SQLite it has a file of its own, so that
indexing cannot delay an acknowledgement. Times are Unix seconds. Rows that belong to someone carry the keyed hash of
their id in a column named `person`, by which erasure finds them.
"""

import importlib
import pkgutil

from sqlalchemy import BigInteger, Integer, MetaData

_NAMES = {
    "ix": "ix_%(table_name)s_%(column_0_N_name)s",
    "uq": "uq_%(table_name)s_%(column_0_N_name)s",
    "fk": "fk_%(table_name)s_%(column_0_N_name)s",
    "pk": "pk_%(table_name)s",
}
main = MetaData(naming_convention=_NAMES)
queue = MetaData(naming_convention=_NAMES)

Id = BigInteger().with_variant(Integer, "sqlite")


def all_tables() -> dict[str, MetaData]:
    """Both schemas by name, with every area's tables loaded."""
    for module in pkgutil.iter_modules(__path__):
        importlib.import_module(f"{__name__}.{module.name}")
    return {"main": main, "queue": queue}

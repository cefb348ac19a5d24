import ssl
from contextlib import suppress

from sqlalchemy import make_url
from sqlalchemy.exc import DBAPIError

from core.store import engines
from core.store.database import Database
from core.store.state import State
from tests.databases import SERVER, needs_postgres

END_THE_OTHERS = """SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity
    WHERE datname = current_database() AND application_name = 'larkwise' AND pid <> pg_backend_pid()"""


def test_a_lock_keeps_other_processes_out_until_it_is_let_go(start):
    one, other = start().get(Database), start().get(Database)
    with one.lock("work") as first, other.lock("work", 0) as second, other.lock("play", 0) as unrelated:
        assert (first, second, unrelated) == (True, False, True)
    with other.lock("work", 0) as later:
        assert later


def test_json_comes_back_as_it_was_stored(services):
    values = [5, 1.5, "5", True, {"题": [None]}]
    for key, value in enumerate([*values, "半\ud83d"]):
        services.get(State).put(str(key), value)
    assert [services.get(State).get(str(key)) for key in range(6)] == [*values, "半?"]


@needs_postgres
def test_a_lost_connection_fails_one_call_at_most(start, monkeypatch):
    state = start().get(State)
    state.put("key", "value")
    with start().get(Database).main.connect().execution_options(isolation_level="AUTOCOMMIT") as admin:
        assert admin.exec_driver_sql(END_THE_OTHERS).scalar()
        with suppress(DBAPIError):
            state.get("key")
        assert state.get("key") == "value"
        monkeypatch.setattr(engines, "_IDLE_SECONDS", 0)
        assert admin.exec_driver_sql(END_THE_OTHERS).scalar()
        assert state.get("key") == "value"


def test_the_system_s_authorities_imply_a_full_check():
    context = engines._tls(None, "system")
    assert context.check_hostname and context.verify_mode == ssl.CERT_REQUIRED


@needs_postgres
def test_a_host_parameter_may_name_a_machine():
    url = make_url(SERVER)
    moved = url._replace(host=None).update_query_dict({"host": url.host})
    engine = engines.postgres_engine(moved.render_as_string(hide_password=False))
    with engine.connect() as connection:
        assert connection.exec_driver_sql("SELECT 1").scalar() == 1
    engine.dispose()

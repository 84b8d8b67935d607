"""What worked in a released version still works.

A database keeps its old SQL objects until someone runs ALTER EXTENSION UPDATE, but it loads the
new library at once. So each released script runs here against today's library, with no update.
Each check is followed by a made-up fault that it must notice.
"""

import math
import re

import psycopg
import pytest

from tests import calls, declared, estate, resolution
from tests.releases import CURRENT, RELEASED, install, offered
from tests.support import rows, value

each_release = pytest.mark.parametrize("release", RELEASED, ids=str)


@each_release
def test_every_symbol_is_exported(server, db, release):
    # CREATE FUNCTION looks its symbol up in the library, so installing is the check.
    install(server, db, release)
    bound = rows(db, "SELECT prosrc FROM pg_proc WHERE probin = '$libdir/geoprefix'")
    named = set(re.findall(r"'MODULE_PATHNAME',\s*'(\w+)'", release.script))
    assert named
    assert named <= {symbol for (symbol,) in bound}


def test_a_missing_symbol_is_noticed(server, db):
    gone = "CREATE FUNCTION gone() RETURNS int LANGUAGE c AS 'MODULE_PATHNAME', 'gone_wrapper'"
    with pytest.raises(psycopg.errors.UndefinedFunction, match="gone_wrapper"):
        install(server, db, CURRENT.plus(gone))


@each_release
def test_queries_use_their_indexes_and_answer_as_in_a_fresh_install(server, db, release):
    with offered(server, release) as version:
        estate.create(db, version)
    released = estate.answers_around_a_change(db)
    assert value(db, "SELECT extversion FROM pg_extension WHERE extname = 'geoprefix'") == version
    estate.drop(db)
    estate.create(db)
    assert released == estate.answers_around_a_change(db)


@pytest.mark.parametrize(
    ("fault", "complaint"),
    [
        ("ALTER FUNCTION geoprefix_bound(int, zcell) RENAME TO lost", "not pruned"),
        (
            """CREATE OR REPLACE FUNCTION zkey_dwithin(a zkey, b zkey, meters float8) RETURNS bool
               IMMUTABLE RETURN zkey_distance(a, b) + 0 <= meters""",
            "not indexed",
        ),
    ],
    ids=["pruning", "scan"],
)
def test_a_lost_optimization_is_noticed(server, db, fault, complaint):
    with offered(server, RELEASED[0].plus(fault)) as version:
        estate.create(db, version)
    with pytest.raises(AssertionError, match=complaint):
        estate.answers_around_a_change(db)


def functions_that_differ(server, db, old, new):
    """Call every function of `old` under both scripts, and name those whose results differ."""
    install(server, db, old)
    functions = declared.functions(db)
    before = {function.signature: calls.results(db, function) for function in functions}
    # The test's database has no functions but the extension's. Two answer only beside PostGIS.
    in_pg_proc = """SELECT oid::regprocedure::text FROM pg_proc
                    WHERE pronamespace = %s::regnamespace
                    AND proname NOT IN ('zshape_from_postgis', 'geoprefix_advice')"""
    answered = {signature for signature, results in before.items() if any(results.values())}
    assert answered == {signature for (signature,) in rows(db, in_pg_proc, ["public"])}
    install(server, db, new)
    return [f.signature for f in functions if calls.results(db, f) != before[f.signature]]


@each_release
def test_every_function_answers_as_in_a_fresh_install(server, db, release):
    assert not functions_that_differ(server, db, release, CURRENT)


def test_a_function_bound_to_another_symbol_is_noticed(server, db):
    swapped = """CREATE OR REPLACE FUNCTION zkey_lon(k zkey) RETURNS float8
                 STRICT LANGUAGE c AS 'MODULE_PATHNAME', 'zkey_lat_wrapper'"""
    first = RELEASED[0]
    assert functions_that_differ(server, db, first, first.plus(swapped)) == ["zkey_lon(zkey)"]


@each_release
def test_the_statements_for_callbacks_reach_them(server, db, release):
    """With a callback's symbol taken away, the statements that claim to call it must fail."""
    install(server, db, release)
    callbacks = [function for function in declared.functions(db) if function.is_callback]
    assert callbacks
    unbind = "UPDATE pg_proc SET prosrc = 'unbound' WHERE oid = %s::regprocedure"
    for function in callbacks:
        with db.transaction(force_rollback=True):
            db.execute(unbind, [function.signature])
            with pytest.raises(psycopg.errors.UndefinedFunction, match="unbound"):
                calls.call_back(db, function)


def changed_meanings(server, db, old, new):
    """The expressions that resolve under `old`, but otherwise or not at all under `new`."""
    install(server, db, old)
    before = resolution.resolve(db, resolution.expressions(db))
    chosen = {name for names in before.values() for name in names}
    callable_ = [f for f in declared.functions(db) if not {"internal", "anyelement"} & {*f.types}]
    assert {f.signature for f in callable_} <= chosen
    install(server, db, new)
    after = resolution.resolve(db, before)
    return {
        expression: f"was {meaning}, is {after.get(expression, 'an error')}"
        for expression, meaning in before.items()
        if after.get(expression) != meaning
    }


@each_release
def test_untyped_arguments_resolve_as_they_did(server, db, release):
    assert changed_meanings(server, db, release, CURRENT) == {}


def test_capturing_and_ambiguous_overloads_are_noticed(server, db):
    overloads = """
        CREATE FUNCTION zkey_distance(a zkey, b zshape) RETURNS float8 RETURN 0;
        CREATE FUNCTION zcell_bits(k zkey) RETURNS int RETURN 64;
        CREATE FUNCTION holds(zbox, text) RETURNS bool RETURN true;
        CREATE OPERATOR @> (LEFTARG = zbox, RIGHTARG = text, FUNCTION = holds)"""
    first = RELEASED[0]
    changed = changed_meanings(server, db, first, first.plus(overloads))
    for untyped in ("NULL", "$1"):
        assert (
            "is ['zkey_distance(zkey,zshape)'" in changed[f"zkey_distance(NULL::zkey, {untyped})"]
        )
        assert "is an error" in changed[f"zcell_bits({untyped})"]
        assert "is ['@>(zbox,text)'" in changed[f"NULL::zbox @> {untyped}"]
    assert "zkey_distance(NULL::zkey, NULL::zkey)" not in changed


@pytest.mark.parametrize(
    ("predicate", "matches"),
    [
        ("zkey_dwithin(zkey(0, 0), zkey(3, 4), %s)", False),
        ("zkey(0, 0) <-> zkey(3, 4) <= %s", True),
        ("zkey_planar_dwithin('(0,0)', '(3,4)', %s, '(0,0),(9,9)')", True),
        ("zkey_planar_dwithin('(0,0)', '(NaN,4)', %s, '(0,0),(9,9)')", True),
        ("zkey_planar_dwithin('(0,0)', point(%s, 4), 'Infinity', '(0,0),(9,9)')", False),
    ],
)
def test_nan_keeps_the_meanings_that_the_reference_gives(db, predicate, matches):
    assert value(db, f"SELECT {predicate}", [math.nan]) is matches

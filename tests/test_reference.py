"""docs/reference.md lists everything that the extension offers to users, as the catalog has it."""

import re
from itertools import product

import pytest

from harness import ROOT
from tests.support import rows

REFERENCE = (ROOT / "docs" / "reference.md").read_text()
COMPARISONS = {"=": "eq", "<>": "ne", "<": "lt", "<=": "le", ">": "gt", ">=": "ge"}
TYPES = ("zkey", "zbox", "zcell", "zcircle", "zshape")
MEMBER = """oid IN (
    SELECT objid FROM pg_depend WHERE deptype = 'e' AND classid = '{}'::regclass
    AND refobjid = (SELECT oid FROM pg_extension WHERE extname = 'geoprefix'))"""

# What only PostgreSQL calls is left out, and so are operators' functions, which have a table.
# The argument of min and max has no name, and is shown as k.
FUNCTIONS = f"""
    SELECT proname, coalesce(proargnames[1:pronargs], '{{k}}'), pg_get_expr(proargdefaults, 0)
    FROM pg_proc WHERE {MEMBER.format("pg_proc")}
    AND NOT proargtypes::oid[] && ARRAY['internal'::regtype, 'cstring'::regtype]::oid[]
    AND proname !~ '^geoprefix_'
    AND oid NOT IN (SELECT unnest(ARRAY[typoutput, typsend]) FROM pg_type
                    UNION SELECT amproc FROM pg_amproc
                    UNION SELECT aggtransfn FROM pg_aggregate
                    UNION SELECT oprcode FROM pg_operator)"""
OPERATORS = f"""
    SELECT oprleft::regtype::text, oprname, oprright::regtype::text,
           (SELECT proname FROM pg_proc WHERE oid = oprcode)
    FROM pg_operator WHERE {MEMBER.format("pg_operator")}"""
CASTS = f"""
    SELECT castsource::regtype::text, casttarget::regtype::text
    FROM pg_cast WHERE {MEMBER.format("pg_cast")}"""
SETTINGS = "SELECT name FROM pg_settings WHERE name ~ '^geoprefix[.]'"


def code_in(text):
    return re.findall(r"`([^`\n]+)`", text)


def table(reference, heading, columns):
    """Every combination of the code spans in the first columns of a section's table."""
    section = reference.split(f"\n## {heading}\n")[1].split("\n## ")[0]
    cells = (line.split("|")[1 : columns + 1] for line in re.findall(r"(?m)^\| `.*", section))
    return {combination for row in cells for combination in product(*map(code_in, row))}


def signature(name, arguments, defaults):
    values = defaults.split(", ") if defaults else []
    suffixes = [""] * (len(arguments) - len(values)) + [f" DEFAULT {value}" for value in values]
    return f"{name}({', '.join(map(''.join, zip(arguments, suffixes, strict=True)))})"


def differences(db, reference):
    """What the reference lacks, and the operators and casts that it lists but that don't exist."""
    db.execute("LOAD 'geoprefix'")
    shown = {code.replace(" ORDER BY …", "") for code in code_in(reference)}
    names = {signature(*function) for function in rows(db, FUNCTIONS)}
    names |= {name for (name,) in rows(db, SETTINGS)}
    # The reference gives the comparisons of zkey, and says that every type has the like.
    comparisons = {
        (type_, symbol, type_, f"{type_}_{name}")
        for type_, (symbol, name) in product(TYPES, COMPARISONS.items())
        if {symbol, f"zkey_{name}"} <= shown
    }
    return (
        (names - shown)
        | (set(rows(db, OPERATORS)) ^ (table(reference, "Operators", 4) | comparisons))
        | (set(rows(db, CASTS)) ^ table(reference, "Casts", 2))
    )


def test_the_reference_is_complete(db):
    assert differences(db, REFERENCE) == set()


@pytest.mark.parametrize(
    ("right", "wrong", "noticed"),
    [
        ("`zshape_area(shape)`", "", "zshape_area(shape)"),
        ("`zbox_extent(shape)`", "`zbox_extent(s)`", "zbox_extent(shape)"),
        ("chars DEFAULT 12", "chars DEFAULT 9", "zkey_geohash(k, chars DEFAULT 12)"),
        ("`geoprefix.enable_scan`", "", "geoprefix.enable_scan"),
        ("| `&&&` |", "| |", ("zshape", "&&&", "zcircle", "zshape_in_reach")),
        ("| `json` | `zshape` |", "| `json` | `zshape`, `zbox` |", ("json", "zbox")),
    ],
)
def test_a_fault_in_the_reference_is_noticed(db, right, wrong, noticed):
    assert differences(db, REFERENCE.replace(right, wrong)) == {noticed}

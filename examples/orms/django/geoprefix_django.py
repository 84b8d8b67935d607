"""geoprefix's fields, lookups and functions for Django. Copy this file beside manage.py.

A field's value is its text, such as "(13.405,52.52)" for a key or GeoJSON for a shape. A key that
was read from the database also has `lon` and `lat`. Fields, lookups and functions take such values,
GeoJSON dicts, and anything with `__geo_interface__`, such as Shapely's geometries.
"""

import json
import re
from collections.abc import Mapping
from typing import Any

from django.db import models
from django.db.models.functions import Cast
from django.db.models.lookups import GreaterThan

# The texts that PostgreSQL would take for another type, unless it were told.
TEXTS = {
    "zcircle": re.compile(r"^\s*<"),
    "zcell": re.compile(r"^(?=.)[0-9b-hjkmnp-z]{0,13}(/\d+)?$"),
    "zshape": re.compile(r"linestring|polygon|multipoint|collection", re.IGNORECASE),
}


class Key(str):
    """A key's text, such as "(13.405,52.52)", which also has its longitude and its latitude."""

    @property
    def lon(self) -> float:
        return float(self.strip("()").split(",")[0])

    @property
    def lat(self) -> float:
        return float(self.strip("()").split(",")[1])

    @property
    def __geo_interface__(self) -> Any:
        return {"type": "Point", "coordinates": [self.lon, self.lat]}


class Shape(str):
    """A shape's GeoJSON text, which Shapely's `shape` and the like accept too."""

    @property
    def __geo_interface__(self) -> Any:
        return json.loads(self)


def _as_text(value: Any) -> Any:
    """A GeoJSON dict, or an object that has `__geo_interface__`, as text. The rest is kept."""
    geojson = value if isinstance(value, str) else getattr(value, "__geo_interface__", value)
    return json.dumps(dict(geojson)) if isinstance(geojson, Mapping) else value


def _type_of(value: Any) -> str | None:
    """The SQL type of an expression, or that of a text if it is one of `TEXTS`."""
    if isinstance(value, str):
        return next((name for name, pattern in TEXTS.items() if pattern.search(value)), None)
    return getattr(value.output_field, "sql_type", None)


def _operand(value: Any) -> Any:
    """A value as an expression, with a cast if it needs one."""
    if hasattr(value, "resolve_expression"):
        return value
    value = _as_text(value)
    if not isinstance(value, str):
        return models.Value(value)
    text = models.Value(str(value))
    return Cast(text, FIELDS[kind]()) if (kind := _type_of(value)) else text


class GeoField(models.Field):
    sql_type: str
    python_type: type[str] = str
    empty_strings_allowed = False

    def db_type(self, connection: Any) -> str:
        return self.sql_type

    def from_db_value(self, value: str | None, *_: Any) -> str | None:
        return None if value is None else self.python_type(value)

    def get_prep_value(self, value: Any) -> Any:
        return _as_text(super().get_prep_value(value))

    def formfield(self, **options: Any) -> Any:
        # A blank input means NULL, since no type has an empty text.
        return super().formfield(**{"empty_value": None, **options})


class ZKeyField(GeoField):
    """A place. Index it with models.Index, which is a B-tree."""

    sql_type, python_type = "zkey", Key


class ZBoxField(GeoField):
    sql_type = "zbox"


class ZCellField(GeoField):
    sql_type = "zcell"


class ZShapeField(GeoField):
    """Any geometry. Index it with GistIndex, never with db_index=True or models.Index."""

    sql_type, python_type = "zshape", Shape


class ZCircleField(GeoField):
    """A centre and a radius. Index it with GistIndex, as you would a shape."""

    sql_type = "zcircle"


FIELDS = {field.sql_type: field for field in (ZCellField, ZShapeField, ZCircleField)}


class GeoFunc(models.Func):
    """As usual in Django, a string that is a single word names a field. Any other is a value."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        def is_name(argument: Any) -> bool:
            return isinstance(argument, str) and argument.isidentifier()

        super().__init__(*(a if is_name(a) else _operand(a) for a in arguments), **options)


class ZKey(GeoFunc):
    """ZKey(lon, lat), from numbers or from the names of two fields."""

    function, arity, output_field = "zkey", 2, ZKeyField()


class ZBox(GeoFunc):
    """ZBox(west, south, east, north)"""

    function, arity, output_field = "zbox", 4, ZBoxField()


class ZCell(GeoFunc):
    """ZCell(key, bits)"""

    function, arity, output_field = "zcell", 2, ZCellField()


class ZCircle(GeoFunc):
    """ZCircle(center, meters)"""

    function, arity, output_field = "zcircle", 2, ZCircleField()


class ZShape(GeoFunc):
    """ZShape(geometry), from GeoJSON or WKT."""

    template, arity, output_field = "(%(expressions)s)::zshape", 1, ZShapeField()


class Distance(GeoFunc):
    """Metres between two keys, or between a key and a shape."""

    template, arg_joiner = "(%(expressions)s)", " <-> "
    arity, output_field = 2, models.FloatField()


class Operator(models.Lookup):
    operator: str

    def get_prep_lookup(self) -> Any:
        if hasattr(self.rhs, "resolve_expression"):
            return self.rhs
        ours, other = _type_of(self.lhs), _operand(self.rhs)
        # Only keys and cells are compared with a cell, and a cell takes any other text for a cell.
        if _type_of(other) == "zcell" and ours not in ("zkey", "zcell"):
            return ZShape(other)
        return Cast(other, ZKeyField()) if ours == "zcell" and not _type_of(other) else other

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, tuple[Any, ...]]:
        left, left_params = self.process_lhs(compiler, connection)
        right, right_params = self.process_rhs(compiler, connection)
        return f"{left} {self.operator} {right}", (*left_params, *right_params)


@GeoField.register_lookup
class Within(Operator):
    lookup_name, operator = "within", "<@"


@GeoField.register_lookup
class Contains(Operator):
    lookup_name, operator = "contains", "@>"


@GeoField.register_lookup
class Intersects(Operator):
    lookup_name, operator = "intersects", "&&"


@ZKeyField.register_lookup
@ZShapeField.register_lookup
class DWithin(models.Lookup):
    """field__dwithin=(other, meters), for keys and shapes."""

    lookup_name = "dwithin"

    def get_prep_lookup(self) -> Any:
        # Inside an expression, Django resolves the pair's references to an outer query.
        return models.Func(*map(_operand, self.rhs), output_field=models.Field())

    def as_sql(self, compiler: Any, connection: Any) -> Any:
        other, meters = self.rhs.get_source_expressions()
        function, *pair = {
            (False, False): ("zkey_dwithin", self.lhs, other),
            (False, True): ("zshape_dwithin", other, self.lhs),
            (True, False): ("zshape_dwithin", self.lhs, other),
            (True, True): ("zshape_within_distance", self.lhs, other),
        }[_type_of(self.lhs) == "zshape", _type_of(other) == "zshape"]
        call = models.Func(*pair, meters, function=function)
        return compiler.compile(call)


def nearest(rows: Any, key: Any, to: Any, after: tuple[float, Any] | None = None) -> Any:
    """The queryset `rows`, nearest first, with each row's distance as `meters`.

    A row whose key is NULL has no distance, and is on no page. For the next page, pass the last
    row's (meters, pk) as `after`.
    """
    rows = rows.annotate(meters=Distance(key, to)).order_by("meters", "pk")
    if after is None:
        return rows.filter(meters__isnull=False)
    meters, pk = after
    last = _row(models.Value(meters), models.Value(pk))
    return rows.filter(GreaterThan(_row("meters", "pk"), last))


def _row(*columns: Any) -> Any:
    return models.Func(*columns, function="ROW", output_field=models.Field())

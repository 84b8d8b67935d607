"""geoprefix's fields, lookups and functions for Django. Copy this file beside manage.py.

A field's value is its text, such as "(13.405,52.52)" for a key or GeoJSON for a shape.
As usual in Django, a string is a value in a lookup, and a field's name in a function.
"""

from typing import Any

from django.db import models
from django.db.models.lookups import GreaterThan


class GeoField(models.Field):
    sql_type: str
    empty_strings_allowed = False

    def db_type(self, connection: Any) -> str:
        return self.sql_type

    def formfield(self, **options: Any) -> Any:
        # A blank input means NULL, since no type has an empty text.
        return super().formfield(**{"empty_value": None, **options})


class ZKeyField(GeoField):
    """A place. Index it with models.Index, which is a B-tree."""

    sql_type = "zkey"


class ZBoxField(GeoField):
    sql_type = "zbox"


class ZCellField(GeoField):
    sql_type = "zcell"


class ZShapeField(GeoField):
    """Any geometry. Index it with GistIndex, never with db_index=True or models.Index."""

    sql_type = "zshape"


class ZCircleField(GeoField):
    """A centre and a radius. Index it with GistIndex, as you would a shape."""

    sql_type = "zcircle"


class ZKey(models.Func):
    """ZKey(lon, lat), from numbers or from the names of two fields."""

    function, arity, output_field = "zkey", 2, ZKeyField()


class ZBox(models.Func):
    """ZBox(west, south, east, north)"""

    function, arity, output_field = "zbox", 4, ZBoxField()


class ZCell(models.Func):
    """ZCell(key, bits)"""

    function, arity, output_field = "zcell", 2, ZCellField()


class ZCircle(models.Func):
    """ZCircle(center, meters)"""

    function, arity, output_field = "zcircle", 2, ZCircleField()


class ZShape(models.Func):
    """ZShape(Value(text)), from GeoJSON or WKT."""

    template, arity, output_field = "(%(expressions)s)::zshape", 1, ZShapeField()


class Distance(models.Func):
    """Metres between two keys, or between a key and a shape."""

    template, arg_joiner = "(%(expressions)s)", " <-> "
    arity, output_field = 2, models.FloatField()


class Operator(models.Lookup):
    operator: str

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
    """field__dwithin=(other, meters), for two keys or for a key and a shape."""

    lookup_name = "dwithin"

    def get_prep_lookup(self) -> Any:
        # Inside an expression, Django resolves the pair's references to an outer query.
        other, meters = (
            part if hasattr(part, "resolve_expression") else models.Value(part) for part in self.rhs
        )
        return models.Func(other, meters, output_field=models.Field())

    def as_sql(self, compiler: Any, connection: Any) -> Any:
        other, meters = self.rhs.get_source_expressions()
        if isinstance(self.lhs.output_field, ZShapeField):
            call = models.Func(self.lhs, other, meters, function="zshape_dwithin")
        elif isinstance(other.output_field, ZShapeField):
            call = models.Func(other, self.lhs, meters, function="zshape_dwithin")
        else:
            call = models.Func(self.lhs, other, meters, function="zkey_dwithin")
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

"""geoprefix's types and operators for SQLAlchemy 2. Copy this file beside your models.

A column's value is its text, such as "(13.405,52.52)" for a key or GeoJSON for a shape. A key that
was read from the database also has `lon` and `lat`. Columns, methods and functions take such
values, GeoJSON dicts, and anything with `__geo_interface__`, such as Shapely's geometries.
For Alembic, add the line `import geoprefix_sqlalchemy` to script.py.mako.
"""

import json
import re
from collections.abc import Callable, Mapping
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql.base import ischema_names
from sqlalchemy.sql.functions import GenericFunction
from sqlalchemy.types import UserDefinedType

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


class GeoType(UserDefinedType[str]):
    # Send a parameter as $1::zkey. A plain string goes as $1::VARCHAR, which PostgreSQL refuses.
    render_bind_cast = True
    text_type: type[str] = str

    def get_col_spec(self, **_: Any) -> str:
        return type(self).__name__.lower()

    def bind_processor(self, dialect: Any) -> Callable[[Any], Any]:
        return _as_text

    def result_processor(self, dialect: Any, coltype: Any) -> Callable[[Any], str | None]:
        return lambda text: None if text is None else self.text_type(text)

    class Comparator(UserDefinedType.Comparator[str]):
        """Each method takes an expression or a value."""

        def within(self, region: Any) -> sa.ColumnElement[bool]:
            return self._compare("<@", region, ZShape())

        def contains(self, other: Any, **_: Any) -> sa.ColumnElement[bool]:
            return self._compare("@>", other, ZShape() if isinstance(self.type, ZShape) else ZKey())

        def intersects(self, other: Any) -> sa.ColumnElement[bool]:
            default = ZShape() if isinstance(self.type, ZShape | ZBox) else ZBox()
            return self._compare("&&", other, default)

        def _compare(self, operator: str, other: Any, default: "GeoType") -> sa.ColumnElement[bool]:
            other = _typed(other, default)
            # Only keys and cells are compared with a cell.
            if isinstance(other.type, ZCell) and not isinstance(self.type, ZKey | ZCell):
                other = sa.cast(other, ZShape)
            return self.expr.bool_op(operator)(other)

        def distance(self, other: Any) -> sa.ColumnElement[float]:
            """Metres between two keys, or between a key and a shape."""
            return self.expr.op("<->", return_type=sa.Double())(_typed(other, ZKey())).self_group()

        def dwithin(self, other: Any, meters: Any) -> sa.ColumnElement[bool]:
            other = _typed(other, ZKey())
            function, *pair = {
                (False, False): (sa.func.zkey_dwithin, self.expr, other),
                (False, True): (sa.func.zshape_dwithin, other, self.expr),
                (True, False): (sa.func.zshape_dwithin, self.expr, other),
                (True, True): (sa.func.zshape_within_distance, self.expr, other),
            }[isinstance(self.type, ZShape), isinstance(other.type, ZShape)]
            return function(*pair, meters, type_=sa.Boolean)

    comparator_factory = Comparator


class ZKey(GeoType):
    """A place. Index it with index=True, which is a B-tree."""

    cache_ok, text_type = True, Key


class ZBox(GeoType):
    cache_ok = True


class ZCell(GeoType):
    cache_ok = True


class ZShape(GeoType):
    """Any geometry. Index it with postgresql_using="gist", never with index=True."""

    cache_ok, text_type = True, Shape


class ZCircle(GeoType):
    """A centre and a radius. Index it with GiST, as you would a shape."""

    cache_ok = True


TYPES = {kind.get_col_spec(): kind for kind in (ZKey(), ZBox(), ZCell(), ZShape(), ZCircle())}


def _typed(value: Any, default: GeoType) -> Any:
    """A value as a parameter, of the type that its text shows or else of `default`."""
    text = _as_text(value)
    if text is not None and not isinstance(text, str):
        return value
    shown = (TYPES[name] for name, pattern in TEXTS.items() if pattern.search(text or ""))
    return sa.literal(text, next(shown, default))


def _declare(name: str, kind: GeoType) -> None:
    """Gives `func.zkey(...)` and the like their type, and so the methods above."""

    def call(self: Any, *arguments: Any, **options: Any) -> None:
        default = ZShape() if name == "zshape" else ZKey()
        GenericFunction.__init__(self, *(_typed(a, default) for a in arguments), **options)

    type(name, (GenericFunction,), {"type": kind, "inherit_cache": True, "__init__": call})
    # Reflection, which Alembic and pandas use, looks types up here.
    ischema_names[name] = type(kind)


for _name, _kind in TYPES.items():
    _declare(_name, _kind)


def nearest(
    query: Any, key: Any, to: Any, unique: Any, after: tuple[float, Any] | None = None
) -> Any:
    """The select `query`, nearest first, with each row's distance as a last column, `meters`.

    The column `unique` breaks ties. For the next page, pass the last row's (meters, unique).
    A row whose key is NULL has no distance, and is on no page.
    """
    distance = key.distance(to)
    meters = distance.label("meters")
    query = query.add_columns(meters).order_by(meters, unique)
    if after is None:
        return query.where(distance.is_not(None))
    return query.where(sa.tuple_(distance, unique) > tuple(after))

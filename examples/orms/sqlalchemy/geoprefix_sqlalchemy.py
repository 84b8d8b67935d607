"""geoprefix's types and operators for SQLAlchemy 2. Copy this file beside your models.

A column's value is its text, such as "(13.405,52.52)" for a key or GeoJSON for a shape.
For Alembic, add the line `import geoprefix_sqlalchemy` to script.py.mako.
"""

from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql.base import ischema_names
from sqlalchemy.sql.functions import GenericFunction
from sqlalchemy.types import TypeEngine, UserDefinedType


class GeoType(UserDefinedType[str]):
    # Send a parameter as $1::zkey. A plain string goes as $1::VARCHAR, which PostgreSQL refuses.
    render_bind_cast = True

    def get_col_spec(self, **_: Any) -> str:
        return type(self).__name__.lower()

    class Comparator(UserDefinedType.Comparator[str]):
        """Each method takes an expression or text. Say how text is read with sa.cast."""

        def within(self, region: Any) -> sa.ColumnElement[bool]:
            return self.expr.bool_op("<@")(_typed(region, ZShape()))

        def contains(self, other: Any, **_: Any) -> sa.ColumnElement[bool]:
            text_type = ZShape() if isinstance(self.type, ZShape) else ZKey()
            return self.expr.bool_op("@>")(_typed(other, text_type))

        def intersects(self, other: Any) -> sa.ColumnElement[bool]:
            text_type = ZShape() if isinstance(self.type, ZShape | ZBox) else ZBox()
            return self.expr.bool_op("&&")(_typed(other, text_type))

        def distance(self, other: Any) -> sa.ColumnElement[float]:
            """Metres between two keys, or between a key and a shape."""
            return self.expr.op("<->", return_type=sa.Double())(_typed(other, ZKey())).self_group()

        def dwithin(self, other: Any, meters: Any) -> sa.ColumnElement[bool]:
            other = _typed(other, ZKey())
            if isinstance(self.type, ZShape):
                return sa.func.zshape_dwithin(self.expr, other, meters, type_=sa.Boolean)
            if isinstance(other.type, ZShape):
                return sa.func.zshape_dwithin(other, self.expr, meters, type_=sa.Boolean)
            return sa.func.zkey_dwithin(self.expr, other, meters, type_=sa.Boolean)

    comparator_factory = Comparator


class ZKey(GeoType):
    """A place. Index it with index=True, which is a B-tree."""

    cache_ok = True


class ZBox(GeoType):
    cache_ok = True


class ZCell(GeoType):
    cache_ok = True


class ZShape(GeoType):
    """Any geometry. Index it with postgresql_using="gist", never with index=True."""

    cache_ok = True


class ZCircle(GeoType):
    """A centre and a radius. Index it with GiST, as you would a shape."""

    cache_ok = True


for _type in (ZKey(), ZBox(), ZCell(), ZShape(), ZCircle()):
    _name = _type.get_col_spec()
    # Reflection, which Alembic and pandas use, looks types up here.
    ischema_names[_name] = type(_type)
    # Declaring this class gives func.zkey(...) its type, and so the methods above.
    type(_name, (GenericFunction,), {"type": _type, "inherit_cache": True})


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


def _typed(value: Any, text_type: TypeEngine[str]) -> Any:
    return sa.literal(value, text_type) if value is None or isinstance(value, str) else value

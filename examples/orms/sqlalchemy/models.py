from geoprefix_sqlalchemy import ZCircle, ZKey, ZShape
from sqlalchemy import Double, Index, func
from sqlalchemy.orm import DeclarativeBase, Mapped, column_property, mapped_column


class Base(DeclarativeBase):
    pass


class City(Base):
    __tablename__ = "cities"
    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str]
    lon: Mapped[float] = mapped_column(Double)
    lat: Mapped[float] = mapped_column(Double)
    at: Mapped[str] = column_property(func.zkey(lon, lat))
    __table_args__ = (Index("cities_at", func.zkey(lon, lat)),)


class Depot(Base):
    __tablename__ = "depots"
    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str]
    at: Mapped[str] = mapped_column(ZKey)
    reach: Mapped[str | None] = mapped_column(ZCircle)
    __table_args__ = (
        Index("depots_at", at),
        Index("depots_reach", reach, postgresql_using="gist"),
    )


class Country(Base):
    __tablename__ = "countries"
    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str]
    shape: Mapped[str] = mapped_column(ZShape)
    __table_args__ = (Index("countries_shape", shape, postgresql_using="gist"),)

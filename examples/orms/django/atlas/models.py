from django.contrib.postgres.indexes import GistIndex
from django.db import models
from geoprefix_django import ZCircleField, ZKey, ZKeyField, ZShapeField


class City(models.Model):
    name = models.TextField()
    lon = models.FloatField()
    lat = models.FloatField()

    class Meta:
        db_table = "cities"
        indexes = (models.Index(ZKey("lon", "lat"), name="cities_at"),)


class Depot(models.Model):
    name = models.TextField()
    at = ZKeyField()
    reach = ZCircleField(null=True, blank=True)

    class Meta:
        db_table = "depots"
        indexes = (
            models.Index(fields=["at"], name="depots_at"),
            GistIndex(fields=["reach"], name="depots_reach"),
        )


class Country(models.Model):
    name = models.TextField()
    shape = ZShapeField()

    class Meta:
        db_table = "countries"
        indexes = (GistIndex(fields=["shape"], name="countries_shape"),)

"""Q8 to Q12 of Apache SpatialBench, on geoprefix, PostGIS and SedonaDB."""

-- Updates geoprefix 0.1.0 to 0.2.0. No stored value or index changes.

-- 85-distance

-- 86-zcircle

-- 87-gist

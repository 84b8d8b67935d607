-- A query that only groups by cell has no predicate, so this is what loads the library in time for
-- the planner to be offered aggregates from the index.
ALTER FUNCTION zcell(zkey, integer) SUPPORT geoprefix_support;

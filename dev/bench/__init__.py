"""geoprefix beside its peers, measured in turn on one server."""

"""Scripts for the documentation and for releases."""

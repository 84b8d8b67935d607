"""Radius queries on real places, on a throwaway server."""

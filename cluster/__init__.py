"""Splits and moves a sharded table's partitions online, and shows it on throwaway servers."""

"""The benchmark: its protocol, statistics and reports."""

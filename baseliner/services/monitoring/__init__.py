"""The prediction log, its periods and their alerts."""

"""Tables and queries. Rows leave as plain objects."""

"""From a file to a typed table, its profile and its findings."""

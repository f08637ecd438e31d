"""One module for each use case. Services own the transactions."""

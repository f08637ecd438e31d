"""The use cases, in the order that the data flows. Services own the transactions."""

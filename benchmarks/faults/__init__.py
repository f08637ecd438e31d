"""Seeded faults against a busy install on loopback, and a check that no job or row is lost or doubled."""

"""Baseliner."""

"""Retraining and replay."""

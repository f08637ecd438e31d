"""Retraining, recalibration, shadows and replay."""

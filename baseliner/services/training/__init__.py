"""Trainings and their runs."""

"""Measures a model by replaying recorded runs through the scheduler."""

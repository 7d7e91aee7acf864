"""Formulas: how they are held, read, written and checked."""

"""Decides what runs next. Knows no process, clock or file."""

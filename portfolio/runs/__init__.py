"""The run table: collecting it, storing it, and turning it into arrays."""

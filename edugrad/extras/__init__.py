"""Operators that programs use and the course does not teach. Each is composed of taught ones."""

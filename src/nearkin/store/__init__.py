"""Durable rows, with writes as plain data."""

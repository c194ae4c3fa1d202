"""Readers of datasets and of other tools' results."""

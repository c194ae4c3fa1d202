"""Trends over a project's runs."""

from evalnb.analysis.best import distance_from_best as distance_from_best

"""The CI pipelines, their comments and alerts."""

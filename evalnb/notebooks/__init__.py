"""Running notebooks through papermill, and laying out a project."""

"""The project's root, its configuration and its files."""

"""The support assistant of Kestrel Outdoors, an invented shop."""

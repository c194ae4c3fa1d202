"""A weather agent, small enough to read every answer."""

"""Chat calls, retries, rate limits, cache and prices."""

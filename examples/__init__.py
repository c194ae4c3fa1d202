"""Systems to try evalnb on. Replace them with your own."""

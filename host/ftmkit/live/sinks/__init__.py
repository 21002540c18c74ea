"""Where live sessions and positions go, a file for each kind. See `live.job`."""

"""Where live sessions come from, a file for each kind. `live.job` says what one must have."""

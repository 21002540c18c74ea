"""Channel state from antenna arrays: calibration, angles of arrival, paths and positions."""

"""A model and the firmware's estimator, as files for a user's own C or Python program."""

"""A guided campaign: sessions at known distances or positions, into a measurement table."""

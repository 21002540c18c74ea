// MicroPython's defaults serve.

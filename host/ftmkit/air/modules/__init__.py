"""What a simulated board runs in place of a chip's modules. They are MicroPython."""

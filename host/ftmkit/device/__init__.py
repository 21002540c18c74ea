"""Boards, real and virtual, and the serial link to them."""

"""What all commands share: the table, anchor identity, and the one way in and out of a file."""

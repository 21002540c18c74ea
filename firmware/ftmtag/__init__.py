"""The firmware of an ftmkit tag. The host imports the same files, so each rule is written once."""

VERSION = "0.1.0"

"""Files, command lines, validation and seeding. Nothing here knows about cards."""

VERSION = "0.3.0"

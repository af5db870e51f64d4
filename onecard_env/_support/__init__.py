"""Files, command lines, validation and seeding. Nothing here knows about cards."""

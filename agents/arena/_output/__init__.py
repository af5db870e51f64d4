"""A report as text, as files and as a figure."""

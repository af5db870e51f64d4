"""Inferring hidden hands from the choices that their players made, and what is built on that."""

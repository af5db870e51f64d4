"""The parts of ``onecard-compare``."""

"""What a seat knows: evidence about hidden hands, sampled deals and observations."""

"""What a seat knows: evidence about hidden hands, and sampled deals."""

"""What every table for people shares, in the terminal or the browser: seats and words."""

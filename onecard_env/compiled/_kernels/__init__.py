"""What a compiled `@strategy` runs on: its values, its view, and the policy around it."""

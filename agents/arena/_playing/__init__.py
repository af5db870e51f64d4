"""Who meets whom on which deals, and what is measured in their games."""

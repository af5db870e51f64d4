"""From the outcomes of deals to win rates, intervals, verdicts and ratings."""

"""The table in the browser, behind ``onecard --web``, and the win rates of those who played."""

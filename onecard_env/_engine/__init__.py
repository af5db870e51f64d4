"""The Python side of the kernel, and the only private package that `onecard_agents` builds on."""

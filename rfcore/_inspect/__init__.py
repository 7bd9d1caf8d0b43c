"""Looking into a fitted forest, and handing it to other tools."""

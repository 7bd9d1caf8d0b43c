"""What the groups share: data, contestants, clocks and tables."""

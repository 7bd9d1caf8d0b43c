"""A fitted forest: its trees, samples and vote, and the kernels that send rows through it."""

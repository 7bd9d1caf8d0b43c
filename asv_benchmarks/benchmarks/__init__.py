"""The asv suite: rfcore alone, through its public API, to compare commits."""

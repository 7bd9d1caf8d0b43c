"""From ranked columns and seeds to trees. The split search itself is `rfcore._splitter`."""

"""The same stock client beside two servers."""

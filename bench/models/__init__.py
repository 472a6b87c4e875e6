"""Whole imported models through the server, beside the strongest peer on the same device."""

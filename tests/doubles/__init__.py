"""Loopback servers that stand in for real services. The real client libraries talk to them."""

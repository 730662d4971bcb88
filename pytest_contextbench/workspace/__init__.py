"""The files and sandboxes that an agent works in."""

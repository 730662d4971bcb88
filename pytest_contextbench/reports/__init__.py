"""Results as people and services read them."""

"""Sends saved attempts to LangSmith. Only `service` and `sending` import its client."""

"""Talking to MQTT brokers: `client` for short-lived tools, `link` for the daemon."""

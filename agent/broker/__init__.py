"""MQTT: `client` is for short-lived commands, and `link` for the daemon and the notifier.

A `link` keeps one `connection` up. Its `subscriber` keeps the subscriptions, its `sender` empties the `outbox`, and
`freshness` and `delivery_check` watch what comes back. A connection is paho on top of `transport`, `wire` and, if need
be, `websocket`. For a broker with limited `capabilities`, there are `shorten` and `repeater`.
"""

"""Sends an agent's alarms to people. It runs in a process of its own, and knows the agent only by its MQTT topics.

The `listener` hears the broker, `episodes` and `liveness` decide what is news, and `wording` makes that a notification.
Each of the `destinations` has a `delivery_queue`, and the `state_store` keeps all of that across restarts.
"""

"""What a user would write today: paho, json, and one river AMRules for each signal.

    python -m tools.speed.baseline PORT QOS MESSAGES

Prints a line once it is subscribed, and another after each MESSAGES messages.
"""

import json
import sys
from collections import defaultdict
from typing import Any

import paho.mqtt.client as mqtt
from paho.mqtt.enums import CallbackAPIVersion
from river import preprocessing, rules


class Models:
    def __init__(self) -> None:
        self.models: dict[tuple[str, str], Any] = defaultdict(lambda: preprocessing.StandardScaler() | rules.AMRules())

    def learn(self, topic: str, row: dict[str, float]) -> None:
        for name, value in row.items():
            others = {other: x for other, x in row.items() if other != name}
            model = self.models[topic, name]
            model.predict_one(others)
            model.learn_one(others, value)


def main(port: int, qos: int, every: int) -> None:
    models, count = Models(), 0

    def on_message(_client: mqtt.Client, _data: None, message: mqtt.MQTTMessage) -> None:
        nonlocal count
        models.learn(message.topic, json.loads(message.payload))
        count += 1
        if count % every == 0:
            print(count, flush=True)

    client = mqtt.Client(CallbackAPIVersion.VERSION2)
    client.on_connect = lambda *_: client.subscribe("plant/#", qos)
    client.on_subscribe = lambda *_: print("subscribed", flush=True)
    client.on_message = on_message
    client.connect("127.0.0.1", port)
    client.loop_forever()


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))

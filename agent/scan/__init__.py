"""From a broker's traffic to a config: survey the messages, group them by device, plan streams, write the draft."""

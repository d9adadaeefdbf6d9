"""Messages to streams: decoding, routing, and the devices of fleets."""

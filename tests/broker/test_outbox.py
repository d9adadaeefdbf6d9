from agent.broker.outbox import RETAINED_BYTES, TRANSIENT_BYTES, Outbox
from agent.events import Publication


def alarm(payload, topic="alarm"):
    return Publication(topic, payload, True, ("broker",), durable=True)


def state(payload, topic="status"):
    return Publication(topic, payload, True, ("broker",))


def response(payload):
    return Publication("response", payload, False, ("broker",))


def filled(*publications, limit=10):
    outbox = Outbox(limit)
    for publication in publications:
        outbox.put(publication)
    outbox.released = outbox.last
    return outbox


def payloads(outbox):
    return [ticket.publication.payload for ticket in iter(outbox.take, None)]


def test_every_alarm_and_response_goes_but_only_the_latest_state():
    outbox = filled(state(b"s1"), response(b"r1"), alarm(b"a1"), state(b"s2"), response(b"r2"), alarm(b"a2"))
    assert payloads(outbox) == [b"a1", b"a2", b"r1", b"r2", b"s2"]


def test_an_old_state_never_follows_a_newer_alarm_on_its_topic():
    assert payloads(filled(state(b"raised", "alarm"), alarm(b"cleared"))) == [b"cleared"]
    outbox = filled(state(b"raised", "alarm"))
    flying = outbox.take()
    outbox.put(alarm(b"cleared"))
    outbox.released = outbox.last
    outbox.rewind([flying])
    assert payloads(outbox) == [b"cleared"]


def test_nothing_goes_while_an_alarm_waits_for_the_disk():
    outbox = filled(state(b"status"))
    outbox.put(alarm(b"raised"))
    assert payloads(outbox) == []


def test_what_was_unanswered_goes_again_but_for_responses():
    outbox = filled(alarm(b"a1"), alarm(b"a2"), response(b"r"), state(b"s"))
    first, *unanswered = iter(outbox.take, None)
    outbox.settle(first)
    outbox.rewind(unanswered)
    assert (outbox.delivered, payloads(outbox)) == (1, [b"a2", b"s"])


def test_each_full_queue_drops_and_counts_its_oldest():
    outbox = filled(*(alarm(bytes([n])) for n in range(5)), limit=3)
    assert (payloads(outbox), outbox.dropped) == ([b"\2", b"\3", b"\4"], 2)
    outbox = filled(*(state(bytes([n]) * (RETAINED_BYTES // 3), str(n)) for n in range(5)))
    assert ([payload[0] for payload in payloads(outbox)], outbox.dropped) == ([3, 4], 3)
    outbox = filled(response(b"old"), response(bytes(2 * TRANSIENT_BYTES)))
    assert (list(map(len, payloads(outbox))), outbox.dropped) == ([2 * TRANSIENT_BYTES], 1)

"""The table of retained topics that have been published for each stream, and so must be removed again."""

from agent.config import LinkName
from agent.engine.outgoing import Outgoing
from agent.events import Json, Publication

Topics = dict[str, list[LinkName]]


class Retained:
    def __init__(self, outgoing: Outgoing) -> None:
        self.revision = 0
        self._outgoing = outgoing
        self._topics: dict[str, Topics] = {}

    def owners(self) -> list[str]:
        return list(self._topics)

    def publish(self, owner: str, publication: Publication) -> None:
        """An empty payload removes the topic."""
        topics, links = self._topics.setdefault(owner, {}), list(publication.links) if publication.payload else None
        if topics.get(publication.topic) != links:
            self.revision += 1
            if links:
                topics[publication.topic] = links
            else:
                del topics[publication.topic]
        self._outgoing.send(publication)

    def keep_only(self, owner: str, wanted: list[Publication]) -> None:
        """Removes the owner's other topics, such as those of an integration that has been switched off."""
        topics, links = self._topics.get(owner, {}), {each.topic: each.links for each in wanted if each.payload}
        for topic in list(topics):
            if stale := [link for link in topics[topic] if link not in links.get(topic, ())]:
                self.revision += 1
                if present := tuple(link for link in stale if link in self._outgoing.links):
                    self._outgoing.send(Publication(topic, b"", True, present, durable=True))
                topics[topic] = [link for link in topics[topic] if link not in stale]
                if not topics[topic]:
                    del topics[topic]
        if not topics:
            self._topics.pop(owner, None)

    def state(self) -> Json:
        return {owner: dict(topics) for owner, topics in self._topics.items() if topics}

    def restore(self, state: Json) -> None:
        self._topics = {owner: dict(topics) for owner, topics in state.items()}

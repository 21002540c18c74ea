"""A simulated site: the whole firmware of tags, anchors and a gateway, over a simulated air."""

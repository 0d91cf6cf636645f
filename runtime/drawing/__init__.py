"""Drawing faces, whole pictures and videos, as a request asks."""

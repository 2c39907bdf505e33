"""The threads that encode and send intervals, under ThreadSanitizer."""
from rigs.pyroscope import Pyroscope
from support.pushing import answering, push, queued, stored_samples


def test_pushing_through_retries_and_a_full_queue(cairn, folder, compiled):
    options = ("--every", 0.1, "--", compiled("recording/shares.c"), 600)
    with Pyroscope(folder, gate=answering(503, times=1)) as server:
        push(cairn, server.url, *options)
        assert server.total() == stored_samples(cairn) and not queued(cairn)
        server.stop()
        assert "dropped" in push(cairn, server.url, "--push-queue", "8K", *options).stderr

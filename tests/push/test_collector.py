"""Against the OpenTelemetry Collector's own receiver and data model."""
import http.client

import pytest

from rigs.otlp import (COLLECTOR, ROUTE, Collector, read_profiles, stacks_of, stacks_of_folded,
                       total_of)
from support.live import wait_until
from support.pushing import pushing, queued, stop

pytestmark = [pytest.mark.extended, pytest.mark.skipif(
    not COLLECTOR.exists(), reason="the Collector is not installed; scripts/install-tools gets it")]


def test_every_interval_arrives_once_with_its_stacks_after_an_outage(cairn, folder, busy):
    with Collector() as collector, pushing(cairn, collector.url + ROUTE, busy) as recorder:
        wait_until(lambda: collector.profiles)
        collector.stop()
        wait_until(lambda: len(queued(cairn)) >= 3)
        collector.start()
        wait_until(lambda: not queued(cairn))
        assert "dropped" not in stop(recorder)
    weights = [cairn.json("info", file)["events"][0]["weight"]
               for file in sorted(folder.glob("out/*.cairn"))]
    intervals = sorted((profile["time_ns"], total_of([profile], "cpu/nanoseconds"))
                       for profile in collector.profiles if profile["type"] == "cpu/nanoseconds")
    assert [total for _, total in intervals] == [weight for weight in weights if weight]
    assert stacks_of(collector.profiles) == stacks_of_folded(cairn.stacks("out"))


def test_it_reads_an_export_as_the_stand_in_does(cairn, shares):
    cairn.record("--wall", "--label", "zone=é", "--", "sh", "-c", f"sleep 0.05; {shares} 100")
    exported = cairn.run("export", "-f", "otlp", text=False).stdout
    with Collector() as collector:
        connection = http.client.HTTPConnection(collector.address)
        connection.request("POST", ROUTE, exported, {"Content-Type": "application/x-protobuf"})
        assert connection.getresponse().status == 200
        connection.close()
    assert collector.profiles == read_profiles(exported) != []

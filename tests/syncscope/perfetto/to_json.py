"""Usage: to_json.py CHROMIUM TRACE

Imports a trace by Perfetto's rules, and prints its tracks, slices and flows as JSON. It fails on
whatever Perfetto would drop or reorder.
"""
import json
import mmap
import sys
from typing import cast

from wire import Message, decode, read_schema

BEGIN, END, INSTANT = 1, 2, 3
STATE_CLEARED, NEEDS_STATE = 1, 2


class Importer:
    def __init__(self) -> None:
        self.strings: dict[tuple[str, int], str] = {}
        self.tracks: dict[int, Message] = {}
        self.open: dict[int, list[Message]] = {}
        self.sources: dict[int, Message] = {}
        self.slices: list[Message] = []
        self.flows: list[Message] = []
        self.time = 0

    def add_strings(self, tables: Message) -> None:
        for table, entries in tables.items():
            for entry in entries:
                key = table, entry["iid"][0]
                assert key[1] and key not in self.strings, "a bad id for a string"
                self.strings[key] = entry["name"][0]

    def add_track(self, track: Message) -> None:
        uuid = track["uuid"][0]
        assert uuid and uuid not in self.tracks, "a bad id for a track"
        parent = self.tracks[track["parent_uuid"][0]] if "parent_uuid" in track else {}
        owner = {**parent, "name": track.get("name", [None])[0]}
        for descriptor in track.get("process", []) + track.get("thread", []):
            owner.update({name: value for name, [value] in descriptor.items()})
        self.tracks[uuid], self.open[uuid] = owner, []

    def new_slice(self, event: Message) -> Message:
        added = {
            "begin": self.time, "end": self.time, "track": self.tracks[event["track_uuid"][0]],
            "name": self.strings["event_names", event["name_iid"][0]],
            "category": ",".join(self.strings["event_categories", iid]
                                 for iid in event.get("category_iids", [])),
        }
        for annotation in event.get("debug_annotations", []):
            added[self.strings["debug_annotation_names", annotation["name_iid"][0]]] = (
                annotation["uint_value"][0] if "uint_value" in annotation else
                self.strings["debug_annotation_string_values", annotation["string_value_iid"][0]])
        self.slices.append(added)
        return added

    def add_event(self, time: int, event: Message) -> None:
        assert time >= self.time, "events are out of order"
        self.time = time
        stack = self.open[event["track_uuid"][0]]
        if event["type"] == [END]:
            stack.pop()["end"] = time
            return
        added = self.new_slice(event)
        if event["type"] != [INSTANT]:
            # An end does not say which slice it is for, so this is how to be sure that they nest.
            assert event["type"] == [BEGIN] and not stack, "two slices share a track"
            stack.append(added)
        for flow in event.get("flow_ids", []):
            assert flow not in self.sources, "a flow begins twice"
            self.sources[flow] = added
        for flow in event.get("terminating_flow_ids", []):
            source = self.sources.pop(flow)
            assert source["begin"] <= added["begin"], "a flow would be reversed"
            self.flows.append({"from": source, "to": added})


def main() -> None:
    with open(sys.argv[1], "rb") as file:
        schema = read_schema(cast(bytes, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)))
    with open(sys.argv[2], "rb") as file:
        packets = decode(schema, "Trace", file.read())["packet"]
    importer = Importer()
    for number, packet in enumerate(packets):
        assert packet["trusted_packet_sequence_id"] == [1], "more than one sequence"
        assert packet["sequence_flags"] == [NEEDS_STATE if number else STATE_CLEARED], "bad flags"
        for tables in packet.get("interned_data", []):
            importer.add_strings(tables)
        for track in packet.get("track_descriptor", []):
            importer.add_track(track)
        for event in packet.get("track_event", []):
            importer.add_event(packet["timestamp"][0], event)
    assert not any(importer.open.values()), "a slice never ends"
    assert not importer.sources, "a flow never ends"
    json.dump({"tracks": list(importer.tracks.values()), "slices": importer.slices,
               "flows": importer.flows}, sys.stdout)


main()

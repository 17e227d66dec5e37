"""Reads TAU's profiles, as files for each thread or merged. Both give the threads by node and number."""

import re
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

ROOT = ".TAU application"


@dataclass
class Thread:
    metadata: dict
    # By name: calls, calls of children, exclusive and inclusive microseconds.
    timers: dict
    # By name: count, largest, smallest, mean, sum of squares.
    user_events: dict


def numbers(words):
    return [float(word) for word in words]


def attributes(element):
    return {attribute.findtext("name"): attribute.findtext("value") for attribute in element.iter("attribute")}


def one_file(path):
    first, heading, *lines = path.read_text().splitlines()
    count = int(first.removesuffix(" templated_functions_MULTI_TIME"))
    timers = [re.fullmatch(r'"(.*)" (\S+ \S+ \S+ \S+) 0 GROUP=".+" ', line).groups() for line in lines[:count]]
    events = [re.fullmatch(r'"(.*)" (.*)', line).groups() for line in lines[count + 3 :]]
    assert lines[count] == "0 aggregates" and (not events or lines[count + 1] == f"{len(events)} userevents")
    timers = [(name, row) for name, row in timers if row != "0 0 0 0"]
    metadata = ElementTree.fromstring(heading.removeprefix("# Name Calls Subrs Excl Incl ProfileCalls # "))
    tables = [{name.rstrip(): numbers(row.split()) for name, row in rows} for rows in (timers, events)]
    return Thread(attributes(metadata), *tables)


def files(directory):
    paths = Path(directory).glob("profile.*")
    return {tuple(map(int, path.name.split(".")[1::2])): one_file(path) for path in paths}


def merged(content):
    root = ElementTree.fromstring(b"<all>" + content.replace(b"\0", b"") + b"</all>")

    def table(kind, text):
        names = {
            entry.get("id"): entry.findtext("name") for entry in root.find(".//definitions[@thread='*']").iter(kind)
        }
        return {names[row[0]]: numbers(row[1:]) for row in map(str.split, (text or "").splitlines()) if row}

    threads = {}
    for block in root.findall("profile_xml[profile]"):
        thread, profile = block.find("thread"), block.find("profile")
        assert profile.get("thread") == thread.get("id")
        tables = table("event", profile.findtext("interval_data")), table("userevent", profile.findtext("atomic_data"))
        threads[int(thread.get("node")), int(thread.get("thread"))] = Thread(attributes(thread), *tables)
    return threads

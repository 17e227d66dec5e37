"""What a cut should hold, worked out from the whole trace."""

from collections import defaultdict

from support.harness import kymo

BCAST, COMMUNICATOR = 7, 50100004


def chop(trace, *flags, out="cut", **options):
    return kymo("chop", trace, "-o", out, *flags, **options)


def intervals(events):
    """The regions of a dump, each as process, thread, name, start and end."""
    found, stacks = [], defaultdict(list)
    for event in events:
        place, time = (event["process"], event["thread"]), event["time_ns"]
        if event["phase"] == "B":
            stacks[place].append(time)
        elif event["phase"] == "E":
            found.append((*place, event["name"], stacks[place].pop(), time))
        elif event["phase"] == "X":
            found.append((*place, event["name"], time, time + event["duration_ns"]))
    assert not any(stacks.values())
    return sorted(found)


def clipped(regions, start, end):
    """Those that only touch the window from outside are not in it."""
    return sorted(
        (*rest, max(begin, start) - start, min(finish, end) - start)
        for *rest, begin, finish in regions
        if (finish > start and begin < end) or start <= begin <= finish <= end
    )


def messages_within(whole, start, end):
    times = ("logical_send", "physical_send", "logical_recv", "physical_recv")
    inside = [one for one in whole.messages if all(start <= getattr(one, time) <= end for time in times)]
    return sorted(one._replace(**{time: getattr(one, time) - start for time in times}) for one in inside)


def broadcasts(trace):
    """For each rank, the sizes of those that are still collectives."""
    return [
        [
            call.details[50100001] + call.details[50100002]
            for call in calls
            if (call.kind, call.value) == (50000002, BCAST) and COMMUNICATOR in call.details
        ]
        for calls in trace.calls().values()
    ]

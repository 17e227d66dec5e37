"""The events of script.c, from Python."""

import kymotrace
from kymotrace import EventPhases, InstantEventScope, event

kymotrace.name_process("simulation")
kymotrace.name_thread("driver")

with kymotrace.region("solve", cells=-5_000_000_000, tolerance=0.125, restart=True, method="Gauß–Seidel"):
    kymotrace.begin("Δt 步")
    kymotrace.counter("residual", 0.5)
    kymotrace.end("Δt 步")

kymotrace.instant("converged")
event(EventPhases.INSTANT, "checkpoint", scope=InstantEventScope.PROCESS)
event(EventPhases.INSTANT, "epoch", scope=InstantEventScope.GLOBAL)
kymotrace.pause()
kymotrace.instant("unseen")
kymotrace.resume()

for phase in EventPhases.ASYNC_BEGIN, EventPhases.ASYNC_INSTANT, EventPhases.ASYNC_END:
    event(phase, "request", id=1)
for phase in EventPhases.FLOW_BEGIN, EventPhases.FLOW_STEP, EventPhases.FLOW_END:
    event(phase, "halo", id=2)
event(EventPhases.OBJECT_CREATED, "mesh", id=3)
event(EventPhases.OBJECT_SNAPSHOT, "mesh", id=3, args={"level": 4})
event(EventPhases.OBJECT_DESTROYED, "mesh", id=3)

event(EventPhases.METADATA, "build", args={"debug": False})
event(EventPhases.MARK, "ready")
event(EventPhases.COMPLETE, "kernel", time_ns=1000, duration_ns=250, process=5_000_000, thread=5_000_001)
kymotrace.flush()

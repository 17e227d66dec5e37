def waits(found):
    return {(wait["kind"], wait["rank"], wait["region"]): wait["lost_ns"] for wait in found["waits"]}


def path(found, key="regions"):
    return {part.get("name", part.get("rank")): part["time_ns"] for part in found["critical_path"][key]}

from mpi.traces import assert_messages, collectives, trace
from support.database import members

ROOTED = {"Bcast", "Reduce", "Gather", "Gatherv", "Scatter", "Scatterv"}


def test_collectives_have_extraes_sizes(family):
    for database in trace(family, "collectives", 3):
        is_root, own = database.rank == 1, 4 * (database.rank + 1)
        sizes = {
            "Barrier": (0, 0),
            "Bcast": (8, 0) if is_root else (0, 8),
            "Reduce": (0, 8) if is_root else (8, 0),
            "Allreduce": (8, 8),
            "Scan": (8, 8),
            "Exscan": (8, 8),
            "Reduce_scatter": (24, own),
            "Reduce_scatter_block": (24, 8),
            "Gather": (8, 24 * is_root),
            "Gatherv": (own, 24 * is_root),
            "Scatter": (24 * is_root, 8),
            "Scatterv": (24 * is_root, own),
            "Allgather": (8, 24),
            "Allgatherv": (own, 24),
            "Alltoall": (8, 24),
            "Alltoallv": (24, 3 * own),
            "Alltoallw": (1 + 4 + 12, 3 * [1, 4, 12][database.rank]),
        }
        assert collectives(database) == [
            (f"MPI_{spelling}", sent, received, is_root and name in ROOTED)
            for name, (sent, received) in sizes.items()
            for spelling in (name, f"I{name.lower()}")
        ]


def test_ignored_arguments_are_never_read(family):
    leaf, root = ([sizes[1:3] for sizes in collectives(database)] for database in trace(family, "ignored_arguments"))
    assert leaf == [(8, 0), (8, 0), (4, 0), (0, 8), (0, 4), (8, 16), (4, 12), (8, 16), (16, 16), (16, 16)]
    assert root == [(0, 8), (8, 16), (8, 12), (16, 8), (12, 8), (8, 16), (8, 12), (8, 16), (16, 16), (16, 16)]


def assert_keys_agree(ranks):
    """Each key is defined once by each member of its communicator, and by nobody else."""
    defined = [(database.rank, one) for database in ranks for one in database.communicators.values()]
    for _, communicator in defined:
        everyone = members(communicator["members"]) + members(communicator.get("remote", []))
        assert [rank for rank, other in defined if other["key"] == communicator["key"]] == sorted(everyone)


def test_members_agree_on_their_communicators(family):
    ranks = trace(family, "communicators", 3)
    world = [0, 1, 2]
    made = [members(communicator["members"]) for _, communicator in sorted(ranks[2].communicators.items())]
    assert (min(ranks[2].communicators), made) == (1, [world, [2, 1], [2, 1], [2, 0], world, [2], world, world])
    assert_keys_agree(ranks)
    routes = [
        (2, 1, 1),
        (2, 1, 2),
        (2, 0, 3),
        (1, 1, 3),
        (0, 2, 4),
        (0, 1, 5),
        (0, 1, 6),
        (2, 2, 7),
        (0, 1, 8),
        (0, 1, 9),
    ]
    assert_messages(ranks, [(sender, receiver, 0, size) for sender, receiver, size in routes])


def test_peers_of_an_intercommunicator_are_on_its_other_side(family):
    ranks = trace(family, "intercommunicators", 3)
    assert_keys_agree(ranks)
    assert [collectives(database) for database in ranks] == [
        [("MPI_Bcast", 0, 4, 0), ("MPI_Gather", 0, 8, 1), ("MPI_Allgather", 4, 8, 0)],
        [("MPI_Bcast", 0, 0, 0), ("MPI_Gather", 4, 0, 0), ("MPI_Allgather", 4, 4, 0)],
        [("MPI_Bcast", 4, 0, 1), ("MPI_Gather", 4, 0, 0), ("MPI_Allgather", 4, 4, 0)],
    ]
    assert_messages(ranks, [(0, 2, 0, 10), (1, 0, 0, 11), (0, 2, 0, 20), (1, 0, 0, 21), (0, 1, 0, 30)])

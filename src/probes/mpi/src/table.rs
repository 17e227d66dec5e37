//! Every function that is wrapped, with its parameters in the standard's order and the handler that records it.

use crate::boundary::wrapper::wrappers;
use crate::call::timed;
use crate::{collectives, communicators, completion, point_to_point as p2p};

wrappers! {
    // Start and end.
    MPI_Init(argc, argv) => communicators::init();
    MPI_Init_thread(argc, argv, required, provided) => communicators::init();
    MPI_Finalize() => timed();
    MPI_Abort(comm, code) => timed();

    // Sends.
    MPI_Send(buffer, count, datatype, peer, tag, comm) => p2p::send(count, datatype, peer, tag, comm);
    MPI_Bsend(buffer, count, datatype, peer, tag, comm) => p2p::send(count, datatype, peer, tag, comm);
    MPI_Rsend(buffer, count, datatype, peer, tag, comm) => p2p::send(count, datatype, peer, tag, comm);
    MPI_Ssend(buffer, count, datatype, peer, tag, comm) => p2p::send(count, datatype, peer, tag, comm);
    MPI_Isend(buffer, count, datatype, peer, tag, comm, request)
        => p2p::isend(count, datatype, peer, tag, comm, request);
    MPI_Ibsend(buffer, count, datatype, peer, tag, comm, request)
        => p2p::isend(count, datatype, peer, tag, comm, request);
    MPI_Irsend(buffer, count, datatype, peer, tag, comm, request)
        => p2p::isend(count, datatype, peer, tag, comm, request);
    MPI_Issend(buffer, count, datatype, peer, tag, comm, request)
        => p2p::isend(count, datatype, peer, tag, comm, request);
    MPI_Send_init(buffer, count, datatype, peer, tag, comm, request)
        => p2p::send_init(count, datatype, peer, tag, comm, request);
    MPI_Bsend_init(buffer, count, datatype, peer, tag, comm, request)
        => p2p::send_init(count, datatype, peer, tag, comm, request);
    MPI_Rsend_init(buffer, count, datatype, peer, tag, comm, request)
        => p2p::send_init(count, datatype, peer, tag, comm, request);
    MPI_Ssend_init(buffer, count, datatype, peer, tag, comm, request)
        => p2p::send_init(count, datatype, peer, tag, comm, request);
    MPI_Buffer_detach(buffer, size) => timed();

    // Receives.
    MPI_Recv(buffer, count, datatype, source, tag, comm, status) => p2p::receive(source, tag, comm, status);
    MPI_Irecv(buffer, count, datatype, source, tag, comm, request) => p2p::ireceive(source, tag, comm, request);
    MPI_Recv_init(buffer, count, datatype, source, tag, comm, request) => p2p::receive_init(source, tag, comm, request);
    MPI_Sendrecv(from, count, datatype, peer, send_tag, to, to_count, to_type, source, tag, comm, status)
        => p2p::sendrecv(count, datatype, peer, send_tag, source, tag, comm, status);
    MPI_Sendrecv_replace(buffer, count, datatype, peer, send_tag, source, tag, comm, status)
        => p2p::sendrecv(count, datatype, peer, send_tag, source, tag, comm, status);

    // Probes and matched receives.
    MPI_Probe(source, tag, comm, status) => p2p::probe(source, tag, comm);
    MPI_Iprobe(source, tag, comm, flag, status) => p2p::probe(source, tag, comm);
    MPI_Mprobe(source, tag, comm, message, status) => p2p::mprobe(source, tag, comm, message, status);
    MPI_Improbe(source, tag, comm, flag, message, status) => p2p::improbe(source, tag, comm, flag, message, status);
    MPI_Mrecv(buffer, count, datatype, message, status) => p2p::mreceive(message, status);
    MPI_Imrecv(buffer, count, datatype, message, request) => p2p::imreceive(message, request);

    // Requests.
    MPI_Start(request) => p2p::start(request);
    MPI_Startall(count, requests) => p2p::start_all(count, requests);
    MPI_Wait(request, status) => completion::wait(request, status);
    MPI_Test(request, flag, status) => completion::test(request, flag, status);
    MPI_Waitall(count, requests, statuses) => completion::wait_all(count, requests, statuses);
    MPI_Testall(count, requests, flag, statuses) => completion::test_all(count, requests, flag, statuses);
    MPI_Waitany(count, requests, index, status) => completion::any(count, requests, index, status);
    MPI_Testany(count, requests, index, flag, status) => completion::any(count, requests, index, status);
    MPI_Waitsome(count, requests, done, indices, statuses)
        => completion::some(count, requests, done, indices, statuses);
    MPI_Testsome(count, requests, done, indices, statuses)
        => completion::some(count, requests, done, indices, statuses);
    MPI_Request_free(request) => completion::free(request);
    MPI_Request_get_status(request, flag, status) => timed();
    MPI_Cancel(request) => timed();

    // Collectives.
    MPI_Barrier(comm) => collectives::barrier(comm);
    MPI_Ibarrier(comm, request) => collectives::barrier(comm);
    MPI_Bcast(buffer, count, datatype, root, comm) => collectives::broadcast(count, datatype, root, comm);
    MPI_Ibcast(buffer, count, datatype, root, comm, request) => collectives::broadcast(count, datatype, root, comm);
    MPI_Reduce(from, to, count, datatype, op, root, comm) => collectives::reduce(count, datatype, root, comm);
    MPI_Ireduce(from, to, count, datatype, op, root, comm, request) => collectives::reduce(count, datatype, root, comm);
    MPI_Allreduce(from, to, count, datatype, op, comm) => collectives::allreduce(count, datatype, comm);
    MPI_Iallreduce(from, to, count, datatype, op, comm, request) => collectives::allreduce(count, datatype, comm);
    MPI_Scan(from, to, count, datatype, op, comm) => collectives::allreduce(count, datatype, comm);
    MPI_Iscan(from, to, count, datatype, op, comm, request) => collectives::allreduce(count, datatype, comm);
    MPI_Exscan(from, to, count, datatype, op, comm) => collectives::allreduce(count, datatype, comm);
    MPI_Iexscan(from, to, count, datatype, op, comm, request) => collectives::allreduce(count, datatype, comm);
    MPI_Reduce_scatter(from, to, counts, datatype, op, comm) => collectives::reduce_scatter(counts, datatype, comm);
    MPI_Ireduce_scatter(from, to, counts, datatype, op, comm, request)
        => collectives::reduce_scatter(counts, datatype, comm);
    MPI_Reduce_scatter_block(from, to, count, datatype, op, comm)
        => collectives::reduce_scatter_block(count, datatype, comm);
    MPI_Ireduce_scatter_block(from, to, count, datatype, op, comm, request)
        => collectives::reduce_scatter_block(count, datatype, comm);
    MPI_Gather(from, from_count, from_type, to, to_count, to_type, root, comm)
        => collectives::gather(from, from_count, from_type, to_count, to_type, root, comm);
    MPI_Igather(from, from_count, from_type, to, to_count, to_type, root, comm, request)
        => collectives::gather(from, from_count, from_type, to_count, to_type, root, comm);
    MPI_Gatherv(from, from_count, from_type, to, to_counts, to_at, to_type, root, comm)
        => collectives::gatherv(from, from_count, from_type, to_counts, to_type, root, comm);
    MPI_Igatherv(from, from_count, from_type, to, to_counts, to_at, to_type, root, comm, request)
        => collectives::gatherv(from, from_count, from_type, to_counts, to_type, root, comm);
    MPI_Scatter(from, from_count, from_type, to, to_count, to_type, root, comm)
        => collectives::scatter(from_count, from_type, to, to_count, to_type, root, comm);
    MPI_Iscatter(from, from_count, from_type, to, to_count, to_type, root, comm, request)
        => collectives::scatter(from_count, from_type, to, to_count, to_type, root, comm);
    MPI_Scatterv(from, from_counts, from_at, from_type, to, to_count, to_type, root, comm)
        => collectives::scatterv(from_counts, from_type, to, to_count, to_type, root, comm);
    MPI_Iscatterv(from, from_counts, from_at, from_type, to, to_count, to_type, root, comm, request)
        => collectives::scatterv(from_counts, from_type, to, to_count, to_type, root, comm);
    MPI_Allgather(from, from_count, from_type, to, to_count, to_type, comm)
        => collectives::allgather(from, from_count, from_type, to_count, to_type, comm);
    MPI_Iallgather(from, from_count, from_type, to, to_count, to_type, comm, request)
        => collectives::allgather(from, from_count, from_type, to_count, to_type, comm);
    MPI_Allgatherv(from, from_count, from_type, to, to_counts, to_at, to_type, comm)
        => collectives::allgatherv(from, from_count, from_type, to_counts, to_type, comm);
    MPI_Iallgatherv(from, from_count, from_type, to, to_counts, to_at, to_type, comm, request)
        => collectives::allgatherv(from, from_count, from_type, to_counts, to_type, comm);
    MPI_Alltoall(from, from_count, from_type, to, to_count, to_type, comm)
        => collectives::allgather(from, from_count, from_type, to_count, to_type, comm);
    MPI_Ialltoall(from, from_count, from_type, to, to_count, to_type, comm, request)
        => collectives::allgather(from, from_count, from_type, to_count, to_type, comm);
    MPI_Alltoallv(from, from_counts, from_at, from_type, to, to_counts, to_at, to_type, comm)
        => collectives::alltoallv(from, from_counts, from_type, to_counts, to_type, comm);
    MPI_Ialltoallv(from, from_counts, from_at, from_type, to, to_counts, to_at, to_type, comm, request)
        => collectives::alltoallv(from, from_counts, from_type, to_counts, to_type, comm);
    MPI_Alltoallw(from, from_counts, from_at, from_types, to, to_counts, to_at, to_types, comm)
        => collectives::alltoallw(from, from_counts, from_types, to_counts, to_types, comm);
    MPI_Ialltoallw(from, from_counts, from_at, from_types, to, to_counts, to_at, to_types, comm, request)
        => collectives::alltoallw(from, from_counts, from_types, to_counts, to_types, comm);

    // Neighbourhood collectives.
    MPI_Neighbor_allgather(from, from_count, from_type, to, to_count, to_type, comm) => timed();
    MPI_Ineighbor_allgather(from, from_count, from_type, to, to_count, to_type, comm, request) => timed();
    MPI_Neighbor_allgatherv(from, from_count, from_type, to, to_counts, to_at, to_type, comm) => timed();
    MPI_Ineighbor_allgatherv(from, from_count, from_type, to, to_counts, to_at, to_type, comm, request) => timed();
    MPI_Neighbor_alltoall(from, from_count, from_type, to, to_count, to_type, comm) => timed();
    MPI_Ineighbor_alltoall(from, from_count, from_type, to, to_count, to_type, comm, request) => timed();
    MPI_Neighbor_alltoallv(from, from_counts, from_at, from_type, to, to_counts, to_at, to_type, comm)
        => timed();
    MPI_Ineighbor_alltoallv(from, from_counts, from_at, from_type, to, to_counts, to_at, to_type, comm, request)
        => timed();
    MPI_Neighbor_alltoallw(from, from_counts, from_at, from_types, to, to_counts, to_at, to_types, comm)
        => timed();
    MPI_Ineighbor_alltoallw(from, from_counts, from_at, from_types, to, to_counts, to_at, to_types, comm, request)
        => timed();

    // Communicators.
    MPI_Comm_dup(comm, new) => communicators::duplicate(comm, new);
    MPI_Comm_dup_with_info(comm, info, new) => communicators::duplicate(comm, new);
    MPI_Comm_idup(comm, new, request) => communicators::duplicate(comm, new);
    MPI_Comm_idup_with_info(comm, info, new, request) => communicators::duplicate(comm, new);
    MPI_Comm_create(comm, group, new) => communicators::derive(comm, new);
    MPI_Comm_split(comm, colour, key, new) => communicators::derive(comm, new);
    MPI_Comm_split_type(comm, kind, key, info, new) => communicators::derive(comm, new);
    MPI_Cart_create(comm, dimensions, sizes, periods, reorder, new) => communicators::derive(comm, new);
    MPI_Cart_sub(comm, kept, new) => communicators::derive(comm, new);
    MPI_Graph_create(comm, nodes, index, edges, reorder, new) => communicators::derive(comm, new);
    MPI_Dist_graph_create(comm, count, sources, degrees, targets, weights, info, reorder, new)
        => communicators::derive(comm, new);
    MPI_Dist_graph_create_adjacent(comm, ins, sources, in_weights, outs, targets, out_weights, info, reorder, new)
        => communicators::derive(comm, new);
    MPI_Intercomm_merge(comm, high, new) => communicators::derive(comm, new);
    MPI_Comm_create_group(comm, group, tag, new) => communicators::derive_tagged(comm, tag, new);
    MPI_Intercomm_create(comm, leader, bridge, remote_leader, tag, new) => communicators::join(new);
    MPI_Comm_accept(port, info, root, comm, new) => communicators::join(new);
    MPI_Comm_connect(port, info, root, comm, new) => communicators::join(new);
    MPI_Comm_join(socket, new) => communicators::join(new);
    MPI_Comm_spawn(command, argv, processes, info, root, comm, new, codes) => communicators::join(new);
    MPI_Comm_spawn_multiple(count, commands, argvs, processes, infos, root, comm, new, codes)
        => communicators::join(new);
    MPI_Comm_free(comm) => communicators::free(comm);
    MPI_Comm_disconnect(comm) => communicators::free(comm);
}

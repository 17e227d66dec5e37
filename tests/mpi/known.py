"""The calls of known.c, through mpi4py."""

from array import array

from mpi4py import MPI

data, back, exposed = (array("i", [0] * 16) for _ in range(3))
peer = rank = MPI.COMM_WORLD.Get_rank()
comm = MPI.COMM_WORLD.Split(0, -rank)
comm.Set_name("reversed")
triple = MPI.INT.Create_contiguous(3).Commit()

for _ in range(1000):
    comm.Iprobe(peer, 99)
if rank == 0:
    for tag in range(1, 6):
        comm.Send([data, tag, triple], peer, tag)
else:
    comm.Recv(back)
    MPI.Request.Waitany([MPI.REQUEST_NULL, comm.Irecv(back, peer)])
    MPI.Request.Waitsome([comm.Irecv(back, peer, 3), MPI.REQUEST_NULL])
    comm.Mprobe(peer, 4).Recv(back)
    request = comm.Recv_init(back, peer, 5)
    request.Start()
    request.Wait()
    request.Free()
MPI.Request.Waitall([comm.Irecv(back, peer, 6), comm.Isend([data, 6, MPI.INT], peer, 6)])
comm.Sendrecv([data, 7, MPI.INT], peer, 7, back, peer, 7)
comm.Send(data, MPI.PROC_NULL)

comm.Bcast([data, 2, triple], 0)
comm.Allgather(MPI.IN_PLACE, [back, 2, MPI.INT])
types = [MPI.INT, triple]
comm.Alltoallw([data, [1, 1], [0, 16], types], [back, [1, 1], [0, 16], [types[1 - rank]] * 2])

window = MPI.Win.Create(exposed, 4, comm=comm)
window.Fence()
window.Put([data, 1, triple], peer, [0, 3, MPI.INT])
window.Get([back, 2, MPI.INT], peer, [4, 2, MPI.INT])
fetched = array("i", [0])
window.Fetch_and_op([data, 1, MPI.INT], fetched, peer, 8, MPI.NO_OP)
window.Fence()
window.Free()

file = MPI.File.Open(MPI.COMM_SELF, ["zero", "one"][rank], MPI.MODE_CREATE | MPI.MODE_RDWR)
file.Write([data, 3, triple])
file.Read_at(16, back)
file.Close()
comm.Free()
